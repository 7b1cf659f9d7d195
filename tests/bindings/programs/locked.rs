mod tools {
    protoagent_runtime::include_tools!();
}

use tools::*;

fn show(arguments: impl serde::Serialize) {
    println!("{}", serde_json::to_string(&arguments).unwrap());
}

fn main() {
    show(MoveArgs::new("from", "to"));
    show(DrawArgs::new(DrawAt::new(1, 2)));
    show(LocateArgs::new(LocateAt::new(1, 2)));
    show(IssuesArgs::new().with_filter(IssuesFilter::new().with_state("open")));
    show(PullsArgs::new().with_filter(PullsFilter::new()));
    show(PullsArgs::new().with_filter(Filter::new()));
    show(IssuesArgs::new().with_order_by(OrderBy::Comma));

    assert!(matches!(",".parse(), Ok(OrderBy::Unnamed)));
    assert_eq!(OrderBy::Unnamed2, OrderBy::Dot);
    let refusal = ";".parse::<OrderBy>().unwrap_err().to_string();
    assert!(refusal.contains(r#"".""#), "{refusal}");
}
