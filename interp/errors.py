"""Every error about a model or an input. Each is also the built-in type that LiteRT raises."""


class Error(Exception):
    """The base of everything that `interp` raises about a model or an input."""


class ModelError(Error, ValueError):
    """The file is no model, or the model breaks a rule."""


class UnsupportedError(ModelError):
    """The model may be valid, but uses an operator, type or option that is not implemented."""


class LimitError(ModelError):
    """The model asks for more than `interp.Limits` allows."""


class InputError(Error, ValueError):
    """An array or buffer does not suit the model."""


class SetupError(InputError):
    """A tool lacks an option or a library, so that no other input would do better."""


class ExecutionError(Error, RuntimeError):
    """A run cannot start or finish."""


class TimeLimitError(ExecutionError):
    """A run has taken longer than its `timeout`."""


class OutputNotReadyError(ExecutionError):
    """A streaming model has taken the input, and needs more before it gives an output."""


class PatternError(Error, ValueError):
    """A rewrite rule is at fault: its pattern does not parse, or it never stops rewriting."""

    @classmethod
    def at(cls, lines: list[str], number: int, message: str) -> PatternError:
        return cls(f"line {number} of the pattern: {message}\n    {lines[number - 1].strip()}")
