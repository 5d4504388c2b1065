import org.apache.spark.sql.AnalysisException
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateFunction, SupportsOrderingWithinGroup}

/** A call that cannot be planned. PySpark fails on an exception that has none of Spark's conditions. */
private class PlanException(reason: String)
    extends AnalysisException("USER_RAISED_EXCEPTION", Map("errorMessage" -> reason))

private trait TakesOrder extends SupportsOrderingWithinGroup { self: AggregateFunction =>
  override def isOrderingMandatory: Boolean = false
  override def isDistinctSupported: Boolean = true
}
