//! `display`.

use data_encoding::BASE64;
use protoagent_tools::{Outcome, RunOptions, Tool};
use serde_json::json;

use crate::support::{every_python, installed};
use crate::tools::Rig;

/// One grey pixel.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==";

async fn run(rig: &Rig, script: &str) -> Outcome {
    let prelude = format!(
        "import base64, io, pathlib\ntext = {PNG:?}\npng = base64.b64decode(text)\n\
         block = {{'type': 'image', 'data': text, 'mimeType': 'image/jpeg', 'more': 1}}\n"
    );
    rig.host.run(&(prelude + script)).await.unwrap()
}

#[tokio::test]
async fn an_image_in_any_form_becomes_one_clean_block() {
    for python in every_python() {
        let rig = Rig::new(|settings| settings.python = Some(python));
        for script in [
            "display(png)",
            "display(io.BytesIO(png), png)",
            "display(block)",
            "display([block])",
            "display(text)",
            "display('data:image/png;base64,' + text)",
            "pathlib.Path('a.png').write_bytes(png)\ndisplay('a.png')",
            "pathlib.Path('a').write_bytes(png)\ndisplay(pathlib.Path('a'))",
        ] {
            let outcome = run(&rig, script).await;
            let image = json!({"type": "image", "data": PNG, "mimeType": "image/png"});
            assert_eq!(outcome.blocks, [image], "{script}: {}", outcome.stderr);
            assert!(outcome.ok && outcome.stdout.is_empty() && outcome.calls.is_empty());
        }
    }
}

#[tokio::test]
async fn text_is_printed_and_other_files_are_resources() {
    let script = "pathlib.Path('a.csv').write_text('a,b')\npathlib.Path('a b.pdf').write_text('%PDF')\n\
                  display('words', {'type': 'image'}, [1], {'type': 'text', 'text': 't'}, 'a.csv', 'a b.pdf')";
    let outcome = run(&Rig::plain(), script).await;
    assert_eq!(outcome.stdout, "words\n{'type': 'image'}\n[1]\nt\na,b\n");
    let pdf =
        json!({"uri": "file:///a%20b.pdf", "mimeType": "application/pdf", "blob": "JVBERg=="});
    assert_eq!(
        outcome.blocks,
        [json!({"type": "resource", "resource": pdf})]
    );
}

#[tokio::test]
async fn what_a_model_could_not_be_shown_raises_and_keeps_the_rest() {
    let rig = Rig::plain();
    for (script, shown, phrase) in [
        ("display('missing.png')", 0, "FileNotFoundError"),
        (
            "display(b'no image at all')",
            0,
            "only a PNG, JPEG, GIF or WebP",
        ),
        ("display({**block, 'data': '!'})", 0, "not base64"),
        (
            "pathlib.Path('a.svg').write_text('<svg/>')\ndisplay('a.svg')",
            0,
            "as a PNG",
        ),
        ("display(png + bytes(4_000_000))", 0, "make it smaller"),
        (
            "display(png[:16] + (9000).to_bytes(4, 'big') + png[20:])",
            0,
            "9000 x 1 pixels",
        ),
        (
            "for n in range(21): display(png + bytes(n))",
            20,
            "may display 20 blocks",
        ),
    ] {
        let outcome = run(&rig, script).await;
        assert!(outcome.stderr.contains(phrase), "{}", outcome.stderr);
        assert_eq!((outcome.ok, outcome.blocks.len()), (false, shown));
    }
}

#[tokio::test]
async fn figures_and_pil_images_are_shown_by_display_and_by_their_own_show() {
    let rig = Rig::new(|settings| settings.python = Some(installed("data/bin/python")));
    let session = rig.host.session();
    let options = RunOptions::default().timeout(std::time::Duration::from_secs(300));
    for (script, count) in [
        (
            "import matplotlib\nmatplotlib.use('Agg')\nimport matplotlib.pyplot as plt\n\
             plt.plot([1, 2])\nplt.figure()\nplt.plot([2, 1])\nplt.show()",
            2,
        ),
        ("plt.show()", 0),
        (
            "import io, numpy\nplt.savefig(saved := io.BytesIO())\nsaved.seek(0)\n\
             assert numpy.ptp(plt.imread(saved)) > 0, 'it is blank'",
            0,
        ),
        ("figure, grid = plt.subplots(1, 2)\ndisplay(grid)", 1),
        (
            "assert not plt.get_fignums()\nplt.plot([3])\ndisplay(plt)",
            1,
        ),
        ("print(1)\nplt.subplots()[1]", 1),
        (
            "display([plt.subplots(figsize=(n, 1))[0] for n in (1, 2)])",
            2,
        ),
        (
            "figure, axes = plt.subplots()\ndisplay(figure)\nfigure.show()\nplt.show()",
            1,
        ),
        (
            "import pandas\ndisplay(pandas.DataFrame({'savefig': [1]}).plot())",
            1,
        ),
        ("display(pandas.DataFrame({'savefig': [1]}))", 0),
        (
            "from PIL import Image\ndisplay(Image.new('L', (2, 2)))\nImage.new('CMYK', (3, 3)).show()",
            2,
        ),
    ] {
        let outcome = session.run_with(script, &options).await.unwrap();
        assert!(outcome.ok && outcome.files.is_empty(), "{outcome:?}");
        assert_eq!(outcome.blocks.len(), count, "{script}");
        for block in outcome.blocks {
            let bytes = BASE64.decode(block["data"].as_str().unwrap().as_bytes());
            assert!(bytes.unwrap().starts_with(b"\x89PNG"));
        }
    }
}

#[tokio::test]
async fn a_final_table_or_look_up_is_printed_even_in_a_script_that_prints() {
    let rig = Rig::new(|settings| settings.python = Some(installed("data/bin/python")));
    let table = rig
        .printed("import pandas\nprint(1)\npandas.Series([7]).head()")
        .await;
    assert_eq!(table, "1\n0    7\ndtype: int64");
    assert!(
        rig.printed("print(1)\nsearch_tools('count')")
            .await
            .contains("count(n: int)")
    );
}

#[tokio::test]
async fn a_tool_with_a_helpers_name_keeps_it() {
    let rig = Rig::new(|settings| {
        settings
            .allow
            .extend(["display".into(), "read_output".into()])
    });
    for name in ["display", "read_output"] {
        let tool = Tool::new(name, "", json!({"type": "object"}), async |_| {
            Ok(json!("tool"))
        });
        rig.host.register(tool).unwrap();
    }
    let outcome = run(
        &rig,
        "display_(png)\nprint(display(), read_output())\nprint('x' * 9000)",
    )
    .await;
    assert!(outcome.stdout.starts_with("tool tool\n") && outcome.blocks.len() == 1);
    assert!(outcome.stdout.contains("read_output_(\"out_"));
    let tools = rig.host.model_tools(&RunOptions::default()).await.unwrap();
    assert!(tools[0].description.contains("`display_(x)`"));
}
