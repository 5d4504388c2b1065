//! DataFusion's side of `scripts/bench suite`. It answers each line of its input with the seconds taken.

use std::error::Error;
use std::time::Instant;

use datafusion::prelude::SessionContext;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    if !std::env::args().any(|argument| argument == "--serve") {
        println!("Run this with scripts/bench");
        return Ok(());
    }
    let context = SessionContext::new();
    udaf_datafusion::register(&context, &benched::registry()?)?;
    for line in std::io::stdin().lines() {
        let (request, start): (serde_json::Value, _) = (line?.parse()?, Instant::now());
        let _result =
            context.sql(request["sql"].as_str().ok_or("no SQL")?).await?.collect().await?;
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
