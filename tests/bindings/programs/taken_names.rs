//! Every name here without a path is a schema's.

include!("tools.rs");

pub async fn call(client: &Client<protoagent_runtime::AsyncClient>) {
    let _: AsyncClient = client.async_client(&AsyncClientArgs::new()).await.unwrap();
    let _: Caller = client.caller(&CallerArgs::new()).await.unwrap();
    let _: Fake = client.fake(&FakeArgs::new()).await.unwrap();
    let _: Output = client.output(&OutputArgs::new()).await.unwrap();
    let _: Reply = client.reply(&ReplyArgs::new()).await.unwrap();
    let _: Result<ToolArguments, _> = client.tool_arguments(&ToolArgumentsArgs::new()).await;
    client.call_tool(&CallToolArgs::new()).await.unwrap();
}
