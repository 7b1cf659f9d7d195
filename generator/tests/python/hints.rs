//! A function's annotations as real types.

use serde_json::json;

use crate::support::{PYTHONS, Project, module, object, tool};

const SCRIPT: &str = r#"
import inspect, pickle
import protoagent_tools as stub
from typing import Any, Literal, Optional, Union, get_args, get_type_hints

hints = get_type_hints(stub.plant)
assert hints["mode"] == Literal["a", "b", 1]
assert hints["size"] == Optional[int]
assert hints["kwargs"] is Any and hints["return"] is Any
assert hints["names"] == Union[str, list[str]]
assert get_args(hints["colour"]) == tuple(f"it's {n}" for n in range(30))
assert get_args(hints["nested"])[0] is str

tree = hints["tree"]
assert get_type_hints(tree) == {"label": str, "children": list[tree]}
assert (tree.__required_keys__, tree.__optional_keys__) == ({"label"}, {"children"})
assert get_type_hints(hints["odd"]) == {"a-b": tree, "from": Optional[bool]}

assert inspect.signature(stub.plant).parameters["tree"].annotation is tree
assert list(pickle.loads(pickle.dumps(stub.plant.__annotations__))) == list(hints)
assert stub.Tree(label="x") == {"label": "x"}

without_source = {"__name__": "elsewhere"}
exec(inspect.getsource(stub), without_source)
hints = get_type_hints(without_source["plant"])
assert (hints["tree"], hints["size"]) == (Any, Optional[int])
"#;

#[test]
fn get_type_hints_gives_literals_unions_and_classes() {
    let tree = json!({"$ref": "#/$defs/Tree"});
    let colours: Vec<_> = (0..30).map(|number| format!("it's {number}")).collect();
    let mut schema = object(json!({
        "mode": {"enum": ["a", "b", 1]},
        "names": {"type": ["string", "array"], "items": {"type": "string"}},
        "colour": {"enum": colours},
        "nested": {"$ref": "#/$defs/Nested"},
        "tree": tree,
        "odd": object(json!({"a-b": tree, "from": {"type": ["boolean", "null"]}})),
    }));
    schema["properties"]["size"] = json!({"type": "integer"});
    schema["additionalProperties"] = json!(true);
    let children = json!({"type": "array", "items": tree});
    let nested = json!({"type": "array", "items": {"$ref": "#/$defs/Nested"}});
    schema["$defs"] = json!({
        "Tree": {"type": "object", "required": ["label"],
                 "properties": {"label": {"type": "string"}, "children": children}},
        "Nested": {"anyOf": [{"type": "string"}, nested]},
    });
    let project = Project::new(&module([tool("plant", schema)]));
    for python in PYTHONS {
        let mut command = project.command(python);
        let done = command
            .args(["-W", "error", "-c", SCRIPT])
            .output()
            .unwrap();
        assert!(
            done.status.success(),
            "{}",
            String::from_utf8_lossy(&done.stderr)
        );
    }
}
