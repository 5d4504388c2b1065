import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.functions.expr

case class Employee(name: String, salary: Long)

/** Spark's typed example. `mean_salary` takes a `Row` of these fields, and is in the jar. */
object EmployeeAverage {
  def main(paths: Array[String]): Unit = {
    val spark = SparkSession.builder().master("local[2]").getOrCreate()
    import spark.implicits._

    val employees = spark.read.schema("name string, salary long").csv(paths(0)).as[Employee]
    employees.printSchema()
    employees.show()
    employees.select(expr("mean_salary(*)").as[Double].name("aver_salary")).show()
    employees.select("name", "salary").show()
    spark.stop()
  }
}
