"""The pages that a file's segments become."""

from functools import cached_property

from mlwheel.formats.elf.image import INSTRUCTIONS, Image
from mlwheel.formats.region import aligned

EXECUTE, WRITE, READ = 1, 2, 4
# The smallest that Linux uses.
PAGE = 0x1000
_ALLOCATED = 0x2


class Memory:
    def __init__(self, image: Image) -> None:
        self._image = image
        # A segment is mapped over those before it.
        self._mappings = [
            (_pages(s.p_vaddr, max(s.p_memsz, s.p_filesz)), s.p_flags)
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
        is_data = any(address in extent for extent in self._data_among_code)
        return self.allows(EXECUTE, address) and not is_data

    @cached_property
    def _data_among_code(self) -> list[range]:
        image, header, first = self._image, self._image.header, self._image.loads[0]
        extents = [
            range(s.sh_addr, s.sh_addr + s.sh_size)
            for s in image.sections
            if s.sh_flags & (_ALLOCATED | INSTRUCTIONS) == _ALLOCATED and s.sh_type != "SHT_NOBITS"
        ]
        if not first.p_offset and header.e_phoff == header.e_ehsize:
            size = header.e_ehsize + header.e_phnum * header.e_phentsize
            extents.append(range(first.p_vaddr, first.p_vaddr + size))
        return [extent for extent in extents if self.allows(EXECUTE, extent.start)]

    def read(self, address: int, size: int) -> bytes:
        return self._image.read(self._image.offset_of(address), size) if size else b""


def _pages(address: int, size: int) -> range:
    return range(address - address % PAGE, aligned(address + size, PAGE))
