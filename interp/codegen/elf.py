"""Link an x86-64 ELF object into bytes that run at any page's start, with no loader."""

import struct
from typing import NamedTuple

_SYMTAB, _RELA = 2, 4
_WRITE, _ALLOC = 1, 2
_PC32, _PLT32 = 2, 4
_SECTION = struct.Struct("<4xIQ8xQQIIQ8x")
_SYMBOL = struct.Struct("<I2xHQ8x")
_RELOCATION = struct.Struct("<QIIq")


class _Section(NamedTuple):
    type: int
    flags: int
    offset: int
    size: int
    link: int
    target: int
    alignment: int

    def of(self, content: bytes) -> bytes:
        return content[self.offset : self.offset + self.size]


def link(content: bytes) -> tuple[bytes, dict[str, int]] | None:
    """The bytes, and each symbol's offset. None if the code needs anything from outside itself."""
    table, count = struct.unpack_from("<Q12xH", content, 40)
    headers = content[table : table + count * _SECTION.size]
    sections = list(map(_Section._make, _SECTION.iter_unpack(headers)))
    if any(section.flags & _WRITE for section in sections):
        return None
    linked, starts = bytearray(), {}
    for number, section in enumerate(sections):
        if section.flags & _ALLOC:
            linked += bytes(-len(linked) % max(section.alignment, 1))
            starts[number] = len(linked)
            linked += section.of(content)

    [symbol_table] = (section for section in sections if section.type == _SYMTAB)
    names = sections[symbol_table.link].of(content)
    symbols = {
        number: (names[name : names.index(0, name)].decode(), starts[section] + value)
        for number, (name, section, value) in enumerate(
            _SYMBOL.iter_unpack(symbol_table.of(content))
        )
        if section in starts
    }
    for section in sections:
        if section.type == _RELA and section.target in starts:
            for offset, kind, symbol, addend in _RELOCATION.iter_unpack(section.of(content)):
                if kind not in (_PC32, _PLT32) or symbol not in symbols:
                    return None
                place = starts[section.target] + offset
                struct.pack_into("<i", linked, place, symbols[symbol][1] + addend - place)
    return bytes(linked), dict(symbols.values())
