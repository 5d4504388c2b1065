import org.apache.spark.sql.AnalysisException
import org.apache.spark.sql.catalyst.expressions.SortOrder
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction

/** A call that cannot be planned. */
private class PlanException(reason: String) extends AnalysisException(reason)

/** Spark 3 has no WITHIN GROUP, so only `Clauses` gives a call its order. */
private trait TakesOrder {
  def orderingFilled: Boolean
  def withOrderingWithinGroup(order: Seq[SortOrder]): AggregateFunction
}
