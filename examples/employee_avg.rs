//! A typed aggregate over a dataset, as with Spark's `Aggregator`.

use udaf::prelude::*;

#[derive(Row)]
struct Employee {
    name: String,
    salary: i64,
}

/// Mean salary.
#[derive(Udaf, Clone, Default)]
struct Average {
    sum: i128,
    count: i64,
}

#[udaf::aggregate]
impl Average {
    #[reduce]
    fn add(&mut self, employee: &Employee) {
        self.sum += i128::from(employee.salary);
        self.count += 1;
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
    }

    #[finish]
    fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }
}

fn main() -> udaf::Result<()> {
    let file = Csv::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/employ.txt"));
    let employees: Dataset<Employee> = Frame::read(file.no_header())?.threads(2).typed()?;
    employees.print_schema()?;
    employees.show()?;

    employees.select(Average::column().name("aver_salary")).show()?;
    employees.select(["name", "salary"]).show()
}
