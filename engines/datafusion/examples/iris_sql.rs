//! A scalar function and an exact median, in SQL and on a data frame.

use datafusion::prelude::*;
use udaf::{Registry, ScalarFunction, Udaf};
use udaf_datafusion::{register, scalar_udf};

/// The middle value, or the mean of the middle two.
#[derive(Udaf, Clone, Default)]
struct Median {
    count: usize,
    values: Vec<f64>,
}

#[udaf::aggregate]
impl Median {
    #[reduce]
    fn add(&mut self, value: f64) {
        self.count += 1;
        self.values.push(value);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.count += other.count;
        self.values.extend(&other.values);
    }

    #[finish]
    fn median(&mut self) -> Option<f64> {
        self.values.sort_by(f64::total_cmp);
        let (lower, upper) = (self.count.checked_sub(1)? / 2, self.count / 2);
        Some(self.values[lower].midpoint(self.values[upper]))
    }
}

fn split(text: &str) -> Vec<String> {
    text.split(',').map(String::from).collect()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = SessionContext::new();
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/data/iris.csv");
    let options = CsvReadOptions::new().null_regex(Some(r"^\?$".into()));
    let iris = context.read_csv(file, options).await?;
    context.register_table("irisDF", iris.clone().into_view())?;

    let split = ScalarFunction::new("splitUDF", split);
    let splited = scalar_udf(split.clone()).call(vec![col("class")]);
    iris.clone().with_column("splited", splited)?.show_limit(3).await?;
    if let Err(error) = context.sql("select splitUDF(class) from irisDF").await {
        println!("SQL knows only the functions that are registered. {error}");
    }

    let registry = Registry::new().with_scalar(split.renamed("splitUDF2"))?;
    register(&context, &registry.with_as::<Median>("udafMedian")?)?;
    context.sql("select *, splitUDF2(class) as splited from irisDF").await?.show_limit(3).await?;

    let medians = r#"select class, udafMedian("petalWidth") as "udafmedian(petalWidth)"
                     from irisDF group by class order by class"#;
    context.sql(medians).await?.show().await?;

    // What DataFusion offers without a median of one's own.
    iris.select_columns(&["petalWidth"])?.describe().await?.show().await?;
    let estimates =
        r#"select class, approx_median("petalWidth") from irisDF group by 1 order by 1"#;
    Ok(context.sql(estimates).await?.show().await?)
}
