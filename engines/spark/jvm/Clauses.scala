import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.types.BooleanType

/** The function through which Python gives a call what a Column cannot say, and Spark 3's SQL cannot either. */
private object Clauses {
  val name: String = s"udaf_${Build.name}_clauses"
  val usage: String = s"$name(call, is_distinct, memory_limit, filter, key, is_descending, ...) - For the wheel."

  def build(operands: Seq[Expression]): Expression = operands.toList match {
    case (call: AggregateExpression) :: isDistinct :: limit :: filter :: keys
        if call.aggregateFunction.isInstanceOf[NativeAggregate] && keys.size % 2 == 0 =>
      val bytes = Option(limit.eval()).map(_.asInstanceOf[Number].longValue)
      val function = call.aggregateFunction.asInstanceOf[NativeAggregate].copy(memoryLimit = bytes)
      if (filter.dataType != BooleanType) {
        throw new PlanException(
          s"aggregate `${function.prettyName}`: a filter is a boolean, and not ${filter.dataType.sql}")
      }
      val order = keys.grouped(2).toList.map { own =>
        SortOrder(own.head, if (isTrue(own.last)) Descending else Ascending)
      }
      val sorted = if (order.isEmpty) function else function.withOrderingWithinGroup(order)
      sorted.toAggregateExpression(isTrue(isDistinct), Some(filter).filter(_ != Literal.TrueLiteral))
    case _ => throw new PlanException(s"expected $usage")
  }

  private def isTrue(flag: Expression) = flag == Literal.TrueLiteral
}
