"""The pages that a file's segments become."""

from mlwheel.elf.image import Image

EXECUTE, WRITE, READ = 1, 2, 4
# The smallest that Linux uses.
PAGE = 0x1000
_ALLOCATED, _INSTRUCTIONS = 0x2, 0x4


class Memory:
    def __init__(self, image: Image) -> None:
        self._image = image
        # A segment is mapped over those before it.
        self._mappings = [
            (
                range(
                    s.p_vaddr - s.p_vaddr % PAGE, _round_up(s.p_vaddr + max(s.p_memsz, s.p_filesz))
                ),
                s.p_flags,
            )
            for s in reversed(image.loads)
        ]

    def allows(self, access: int, address: int, size: int = 1) -> bool:
        """Whether each of these bytes is mapped for that kind of access."""
        end = address + size
        while address < end:
            for pages, flags in self._mappings:
                if address in pages:
                    # No CPU has pages that can only be written.
                    if not access & (flags | READ if flags & WRITE else flags):
                        return False
                    address = pages.stop
                    break
            else:
                return False
        return True

    def is_code(self, address: int) -> bool:
        """Some linkers put headers and tables into the executable segment."""
        image = self._image
        headers = range(
            image.loads[0].p_vaddr,
            image.loads[0].p_vaddr
            + image.header.e_ehsize
            + len(image.segments) * image.header.e_phentsize,
        )
        data = (
            s
            for s in image.sections
            if s.sh_flags & (_ALLOCATED | _INSTRUCTIONS) == _ALLOCATED and s.sh_type != "SHT_NOBITS"
        )
        is_data = any(0 <= address - s.sh_addr < s.sh_size for s in data) or (
            address in headers and not image.loads[0].p_offset
        )
        return self.allows(EXECUTE, address) and not is_data

    def read(self, address: int, size: int) -> bytes:
        return self._image.read(self._image.offset_of(address), size) if size else b""


def _round_up(address: int) -> int:
    return address + -address % PAGE
