import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, AggregateFunction}
import org.apache.spark.sql.types.BooleanType

/** The functions through which Python gives a call what a Column cannot say, and Spark 3's SQL cannot either. */
private object Clauses {
  val name: String = s"udaf_${Build.name}_clauses"
  val usage: String = s"$name(call, is_distinct, memory_limit, filter, key, is_descending, ...) - For the wheel."
  val windowedName: String = s"udaf_${Build.name}_windowed"
  val windowedUsage: String =
    s"$windowedName(name, is_distinct, filter, count, operand, ..., key, is_descending, ...) - For the wheel."

  def build(operands: Seq[Expression]): Expression = operands.toList match {
    case (call: AggregateExpression) :: isDistinct :: limit :: filter :: keys
        if call.aggregateFunction.isInstanceOf[NativeAggregate] && keys.size % 2 == 0 =>
      val bytes = Option(limit.eval()).map(_.asInstanceOf[Number].longValue)
      val function = call.aggregateFunction.asInstanceOf[NativeAggregate].copy(memoryLimit = bytes)
      sorted(function, keys).toAggregateExpression(isTrue(isDistinct), condition(function, filter))
    case _ => throw new PlanException(s"expected $usage")
  }

  /**
   * A window takes no DISTINCT, and in 3.5 no FILTER, so these go inside the function. It is named, since a
   * call that is not right under its window would make an aggregation of the query (`GlobalAggregates`):
   * https://github.com/apache/spark/blob/v3.5.0/sql/catalyst/src/main/scala/org/apache/spark/sql/catalyst/analysis/CheckAnalysis.scala
   * https://github.com/apache/spark/blob/v3.5.0/sql/catalyst/src/main/scala/org/apache/spark/sql/catalyst/analysis/Analyzer.scala
   */
  def windowed(operands: Seq[Expression]): Expression = operands.toList match {
    case Literal(wanted, _) :: isDistinct :: filter :: Literal(count: Int, _) :: rest
        if Entry.all.exists(own => !own.scalar && own.name == s"$wanted") && (rest.size - count) % 2 == 0 =>
      val entry = Entry.all.find(_.name == s"$wanted").get
      val function = Catalog.build(entry, rest.take(count)).asInstanceOf[NativeAggregate]
      val counts = condition(function, filter).map(If(_, Literal.TrueLiteral, Literal(null, BooleanType)))
      val call = if (isTrue(isDistinct)) function.call.distinct else function.call
      sorted(function.copy(call, function.fields :+ counts.getOrElse(Literal.TrueLiteral)), rest.drop(count))
    case _ => throw new PlanException(s"expected $windowedUsage")
  }

  private def condition(function: NativeAggregate, filter: Expression): Option[Expression] = {
    if (filter.dataType != BooleanType) {
      throw new PlanException(
        s"aggregate `${function.prettyName}`: a filter is a boolean, and not ${filter.dataType.sql}")
    }
    Some(filter).filterNot(isTrue)
  }

  private def sorted(function: NativeAggregate, keys: Seq[Expression]): AggregateFunction = {
    val order = keys.grouped(2).toList.map(own => SortOrder(own.head, if (isTrue(own.last)) Descending else Ascending))
    if (order.isEmpty) function else function.withOrderingWithinGroup(order)
  }

  private def isTrue(flag: Expression) = flag == Literal.TrueLiteral
}
