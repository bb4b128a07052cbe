"""The pages that a file's segments become."""

from mlwheel.elf.image import Image

EXECUTE, WRITE, READ = 1, 2, 4
# The smallest that Linux uses.
PAGE = 0x1000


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

    def read(self, address: int, size: int) -> bytes:
        return self._image.read(self._image.offset_of(address), size) if size else b""


def _round_up(address: int) -> int:
    return address + -address % PAGE
