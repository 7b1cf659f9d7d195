"""datamodel-code-generator: its reader of MCP tools, writing TypedDicts, with no formatter."""

from __future__ import annotations

import ast
import json
import re
from importlib import import_module

from . import answer, tool_list


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def main() -> None:
    generator, tools = import_module("datamodel_code_generator"), tool_list()

    def generate(_case: str, _calls: int) -> str:
        source: str = generator.generate(
            json.loads(tools),
            input_file_type=generator.InputFileType.MCPTools,
            output_model_type=generator.DataModelType.TypingTypedDict,
            formatters=[],
        )
        return source

    def input_types(source: str) -> int:
        ast.parse(source)
        defined = set(map(letters, re.findall(r"^(?:class )?(\w+)", source, re.MULTILINE)))
        return sum(letters(tool["name"] + "Input") in defined for tool in json.loads(tools))

    answer(generate, input_types)


if __name__ == "__main__":
    main()
