//! What goes out, byte for byte.

use serde_json::json;

use super::{Api, TOKEN, assert_has};

#[test]
fn each_parameter_is_written_in_its_style() {
    let api = Api::recorder(json!({}));
    api.printed(
        "w = ['a', 'b/c']\n\
         r_styles(w, w, w, csv=w, piped=w, deep={'k': {'n': 1}}, json={'k': None}, X_List=w)",
    );
    assert_eq!(
        api.lines(),
        [
            "GET /v1/styles/a,b%2Fc/.a.b%2Fc/;matrix=a,b%2Fc?csv=a,b%2Fc&piped=a%7Cb%2Fc\
          &deep%5Bk%5D%5Bn%5D=1&json=%7B%22k%22%3Anull%7D"
        ]
    );
    assert_eq!(api.requests()[0]["headers"]["x-list"], "a,b/c");
}

#[test]
fn each_body_is_written_as_its_media_type() {
    let api = Api::recorder(json!({}));
    api.printed(
        "r_post('t', body={'a': None})\nr_post('t')\nr_upload('f', b'\\x00\\xff')\n\
         r_form(body={'meta': {'a': [1, 2]}, 'list': ['x', 'y z'], 'object': {'k': 1}, 'no': None})",
    );
    let sent = api.requests().into_iter().map(|request| {
        let headers = &request["headers"];
        json!([
            headers["content-type"],
            headers["content-length"],
            request["body"]
        ])
    });
    let form = "meta%5Ba%5D%5B%5D=1&meta%5Ba%5D%5B%5D=2&list=x&list=y%20z&object=%7B%22k%22%3A1%7D";
    assert_eq!(
        sent.collect::<Vec<_>>(),
        [
            json!(["application/json", "10", "{\"a\":null}"]),
            json!([null, "0", ""]),
            json!(["application/octet-stream", "2", "\0ÿ"]),
            json!(["application/x-www-form-urlencoded", "82", form]),
        ]
    );
}

fn with_fixed_parameters() -> Api {
    let api = Api::recorder(json!({}));
    api.configure(&format!(
        "document = 'recorder.yaml'\nbase_url = '{}/v1?key=dummy-key-456789'\n\
         headers.x-tenant = 'ours'\nheaders.Cookie = 'session=s1'",
        api.origin()
    ));
    api
}

#[test]
fn what_the_host_sends_is_no_argument() {
    let api = with_fixed_parameters();
    let script = "import inspect\nprint(*sorted(inspect.signature(r_search).parameters))\n\
                  r_search(filter={'colour': 'red'}, theme='a; session=s2')";
    assert_eq!(api.printed(script), "X_Note filter limit theme");
    assert_eq!(
        api.lines(),
        ["GET /v1/search?key=dummy-key-456789&colour=red"]
    );
    let headers = &api.requests()[0]["headers"];
    assert_eq!(headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!(headers["x-tenant"], "ours");
    assert_eq!(headers["cookie"], "session=s1; theme=a%3B%20session%3Ds2");
}

#[test]
fn no_argument_sets_another_header_or_parameter_even_without_validation() {
    let api = with_fixed_parameters();
    let script = r"
for arguments in [{'X_Note': 'a\r\nX-Tenant: theirs'}, {'filter': {'key': 'k'}}, {'filter': {'limit': 99}}, {'filter': {'Limit[]': 99}}, {'filter': {'_method': 'DELETE'}}]:
    print(repr(failure(r_search, **arguments)))
print(failure(r_form, body={'_method': 'DELETE'}))
print(failure(r_download, 'a.sig'))
tools('r_search', Authorization='x', Host='elsewhere.test', key='k')";
    let flags = ["--allow=openapi:r", "--skip-validation=openapi:r"];
    let printed = api.printed_with(script, &flags);
    assert_eq!(printed.matches("ToolArgumentError").count(), 5);
    assert_has(
        &printed,
        &[
            "r_search: `X_Note`: a header can",
            "`filter`: its key \"limit\" is another parameter",
            "r_form: `body`: its key \"_method\" could change the operation",
            "r_download: `name`: that would make the path of another operation",
        ],
    );
    assert_eq!(api.lines(), ["GET /v1/search?key=dummy-key-456789"]);
    let headers = &api.requests()[0]["headers"];
    assert_eq!(headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!(headers["host"], format!("127.0.0.1:{}", api.server.port));
}

#[test]
fn random_path_values_stay_in_their_segment() {
    let api = Api::recorder(json!({}));
    let script = r"
import json, random
random.seed(19)
parts = ['/', '\\', '.', '..', '%2e', '%2F', '?', '#', ';', '@', ':', ' ', '\n', '\0', 'é', 'a', '{name}']
sent = []
for _ in range(150):
    value = ''.join(random.choices(parts, k=random.randint(1, 4)))
    try:
        r_get(value)
        sent.append(value)
    except ToolArgumentError:
        pass
print(json.dumps(sent))";
    let sent: Vec<String> = serde_json::from_str(&api.printed(script)).unwrap();
    assert!(sent.len() > 100);
    let segment = |line: &String| {
        let segment = line.strip_prefix("GET /v1/things/").unwrap();
        assert!(!segment.contains(['/', '?', '#', ';', '\\']), "{line}");
        let decoded = percent_encoding::percent_decode_str(segment).decode_utf8();
        decoded.unwrap().into_owned()
    };
    assert_eq!(api.lines().iter().map(segment).collect::<Vec<_>>(), sent);
}

#[test]
fn no_argument_replaces_a_query_that_is_part_of_the_path() {
    let api = Api::recorder(json!({}));
    api.printed(
        "failure(r_rpc, filter={'do': 'wipe'})\nfailure(r_rpc, body={'do': 'wipe'})\n\
         r_rpc(filter={'a': 1})",
    );
    assert_eq!(api.lines(), ["POST /v1/rpc?do=list&a=1"]);
}
