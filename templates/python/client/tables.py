# Each tool's function, and the schema's spelling of each parameter that Python spells otherwise.
_FUNCTIONS: dict[str, Any] = {}
_SPELLINGS: dict[str, dict[str, str]] = {}
# Each tool's outline, for `_Place`. It is JSON text, which costs a run nothing until it is read.
_OUTLINES: dict[str, str] = {}
