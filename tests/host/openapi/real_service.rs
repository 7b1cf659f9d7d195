//! A FastAPI service, through the document that it serves.

use super::{Api, assert_has};
use crate::support::{every_python, finish};

const PAGING: &str = "\
from protoagent_tools import ToolError, shop_get_order, shop_list_orders, with_response

codes: list[str] = []
for page in range(1, 10):
    response = with_response(shop_list_orders, page=page)
    codes += [order['code'] for order in response.body]
    if len(codes) == int(response.headers['X-Total']):
        break
print(codes, page, response.status)
try:
    shop_get_order('z')
except ToolError as error:
    assert error.response
    print(error.response.status, error.response.headers.get('x-request-id'), error.response.body)
";

#[test]
fn a_script_pages_by_a_header_on_every_python_and_passes_mypy() {
    let api = Api::shop();
    for python in every_python() {
        let flags = ["--allow=openapi:shop", "--python", python.to_str().unwrap()];
        assert_eq!(
            api.printed_with(PAGING, &flags),
            "['a', 'b', 'c', 'd', 'e'] 3 200\n404 r7 {'detail': 'no such order'}"
        );
    }

    api.cli(&["generate", "--out", "."]).expect(0, &[]);
    let mypy = |script: &str| {
        api.project.write("script.py", script);
        let arguments = ["--strict", "script.py"];
        finish(&mut api.project.other_command("mypy", &arguments), "")
    };
    mypy(PAGING).expect(0, &[]);
    api.cli(&["check", "script.py"]).expect(0, &[]);
    api.project
        .write("script.py", PAGING.replace("page=page", "per_page=3"));
    let checked = api.cli(&["check", "script.py"]);
    assert_has(&format!("{:?}", checked.expect(1, &[])), &["per_page"]);
    let wrong = mypy(
        &PAGING
            .replace("page=page", "page='2'")
            .replace("'code'", "'cod'"),
    );
    assert_has(&wrong.stdout, &["expected \"int", "has no key \"cod\""]);
}

#[test]
fn the_type_check_before_a_run_knows_the_helper() {
    let flags = ["--allow=openapi:shop", "--typecheck"];
    assert_has(&Api::shop().printed_with(PAGING, &flags), &["3 200"]);
}

#[test]
fn each_thread_gets_its_own_response() {
    let script = "\
from concurrent.futures import ThreadPoolExecutor
pages = [1, 2, 3] * 10
with ThreadPoolExecutor(8) as pool:
    got = pool.map(lambda page: with_response(shop_list_orders, page=page), pages)
print(''.join(response.body[0]['code'] for response in got))";
    assert_eq!(Api::shop().printed(script), "ace".repeat(10));
}

#[test]
fn an_order_is_made_read_and_deleted() {
    let script = "\
parent = shop_get_order('a')
print(with_response(shop_create_order, {'code': 'é ?#', 'cents': 2**62, 'parent': parent}).status)
print(shop_get_order('é ?#'))
deleted = with_response(shop_delete_order, 'é ?#')
print(deleted.status, deleted.body)
print(failure(shop_get_order, 'é ?#'))";
    assert_eq!(
        Api::shop().printed(script),
        "201\n{'code': 'é ?#', 'cents': 4611686018427387904, \
         'parent': {'code': 'a', 'cents': 100, 'parent': None}}\n204 None\n\
         shop_get_order: HTTP 404 Not Found: {\"detail\":\"no such order\"}"
    );
}

#[test]
fn the_service_reads_back_what_was_sent_in_each_part_of_a_request() {
    let script = r#"
print(shop_echo(tag=['a b', 'c&d=é+'], paid=False, x_trace='t 1', theme='dark'))
print(shop_add_note({'text': 'a&b=c é+', 'labels': ['x', 'y']}))
named = {'base64': b'\x89P', 'filename': 'é "1".png'}
print(shop_add_photos({'title': 'Küste', 'files': [b'\x00\xff', named, 'hi']}))"#;
    assert_eq!(
        Api::shop().printed(script).lines().collect::<Vec<_>>(),
        [
            "[['a b', 'c&d=é+'], False, 't 1', 'dark']",
            "['a&b=c é+', ['x', 'y']]",
            "['Küste', ['files', 'application/octet-stream', [0, 255]], \
             ['é \"1\".png', 'image/png', [137, 80]], \
             ['files', 'application/octet-stream', [104, 105]]]",
        ]
    );
}

#[test]
fn a_path_value_reaches_no_other_operation_though_the_service_decodes_slashes() {
    let api = Api::shop();
    let script = "\
for code in 'export', 'EXPORT', 'export/', 'export.json', 'a/card.json', 'a/card', '/', 'a/../export', 'a\\\\..', '..;x', '.', '':
    error = failure(shop_get_order, code)
    assert isinstance(error, ToolArgumentError) and '`code`' in str(error), error
print(failure(shop_get_order, 'export'))";
    assert_eq!(
        api.printed_with(script, &["--allow=shop_get_order"]),
        "shop_get_order: `code`: that would make the path of another operation"
    );
    assert_eq!(api.requests(), ["GET /openapi.json"]);
}
