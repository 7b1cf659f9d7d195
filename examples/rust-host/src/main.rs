//! Embeds the host, gives it tools written in Rust in both ways, and runs a Python script on them.
//!
//! `cargo run` runs `restock.py`, and `cargo run -- --stub` prints the stub that it imports.
//! `cargo run -- --bolts` calls a tool from Rust instead.

use protoagent_tools::{Host, RunOptions, Settings, Tool, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// From types to schemas: a function whose argument and result derive `JsonSchema`.

/// Prices an order of one part.
#[derive(Deserialize, JsonSchema)]
struct Order {
    part: String,
    /// How many to buy.
    count: u32,
}

/// What an order would cost.
#[derive(Serialize, JsonSchema)]
struct Price {
    cents: u64,
}

async fn quote(order: Order) -> Result<Price, String> {
    match order.part.as_str() {
        "bolt" => Ok(Price {
            cents: 15 * u64::from(order.count),
        }),
        "hinge" => Ok(Price {
            cents: 240 * u64::from(order.count),
        }),
        other => Err(format!("nobody sells {other}")),
    }
}

// From schemas to types: the handler trait that build.rs generates from stock.yaml.

mod stock {
    protoagent_runtime::include_tools!();
}

struct Warehouse;

impl stock::Handler for Warehouse {
    async fn stock_level(
        &self,
        arguments: stock::StockLevelArgs,
    ) -> Result<stock::Level, ToolError> {
        match arguments.part.as_str() {
            "bolt" => Ok(stock::Level::new(120).with_shelf("A4")),
            "hinge" => Ok(stock::Level::new(3)),
            other => Err(ToolError::tool(format!("no part is called {other}"))),
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut settings = Settings::default();
    settings.tools = Some(vec!["quote".into(), "stock_level".into()]);
    let host = Host::new(settings)?;
    host.register(Tool::from_fn("quote", quote))?;
    for tool in Tool::from_set(stock::Dispatcher(Warehouse))? {
        host.register(tool)?;
    }

    if std::env::args().any(|argument| argument == "--stub") {
        print!("{}", host.stub(&RunOptions::default()).await?);
        return Ok(());
    }
    if std::env::args().any(|argument| argument == "--bolts") {
        let options = RunOptions::default().fence(["stock_level"]);
        let client = stock::Client::new(host.client(&options));
        let bolts = stock::StockLevelArgs::new("bolt");
        let count = u32::try_from(client.stock_level(&bolts).await?.count)?;
        println!("{count} bolts");
        return Ok(());
    }
    let outcome = host.run(include_str!("../restock.py")).await?;
    print!("{}", outcome.stdout);
    if outcome.ok {
        Ok(())
    } else {
        Err(outcome.stderr.into())
    }
}
