"""Reads every Rust file in the workspace, and prints only the three longest."""

from protoagent_tools import find_files, read_file

lines = {path: read_file(path).count("\n") for path in find_files("*.rs")}
for path in sorted(lines, key=lines.__getitem__, reverse=True)[:3]:
    print(lines[path], path)
print(f"{sum(lines.values())} lines in {len(lines)} files")
