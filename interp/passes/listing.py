"""Patterns laid out as pnnx lists its graphs: a header, then one line for each node."""

from interp.errors import PatternError

MAGIC_NUMBER = "7767517"


def is_listing(lines: list[str]) -> bool:
    return bool(lines) and lines[0].strip().isdigit()


def translate_listing(lines: list[str]) -> list[str]:
    """The same pattern in the usual syntax, line for line, so that errors keep their numbers."""
    if lines[0].strip() != MAGIC_NUMBER:
        raise PatternError.at(lines, 1, f"expected the magic number {MAGIC_NUMBER}")
    values: dict[str, str] = {}  # how each is spelled where it is read
    translated = []
    for number, line in enumerate(lines[2:], 3):
        try:
            translated.append(_translate_node(line.split(), values))
        except ValueError:
            message = "expected a type, a name, two counts, that many values, and attributes"
            raise PatternError.at(lines, number, message) from None
        except KeyError as error:
            raise PatternError.at(lines, number, f"{error} is not defined") from None
    if not translated or lines[1].split() != [str(len(translated)), str(len(values))]:
        message = f"expected the counts of nodes and values, {len(translated)} {len(values)}"
        raise PatternError.at(lines, min(2, len(lines)), message)
    return ["", "", *translated]


def _translate_node(fields: list[str], values: dict[str, str]) -> str:
    kind, _, input_count, output_count, *rest = fields
    read_end = int(input_count)
    made_end = read_end + int(output_count)
    if len(rest) < made_end or any("=" in name for name in rest[:made_end]):
        raise ValueError
    read = [values[name] for name in rest[:read_end]]
    made, attributes = rest[read_end:made_end], rest[made_end:]
    if kind == "prim::Constant":
        [name], [attribute] = made, attributes
        values[name] = attribute.removeprefix("value=")
        return ""
    values.update(zip(made, made))
    if kind == "pnnx.Input":
        return f"inputs {', '.join(made)}"
    if kind == "pnnx.Output":
        return f"outputs {', '.join(read)}"
    return f"{', '.join(made)} = {kind}({', '.join(read + attributes)})"
