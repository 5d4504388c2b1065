import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.plans.logical.{LocalRelation, Project}
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.window.{WindowExec, WindowExecBase}
import org.apache.spark.sql.types.{DecimalType, NullType}
import org.json4s.JsonDSL._

/** Calls of ours that share one frame, in linear time. Spark's own operator folds each sliding frame again. */
private case class NativeWindowExec(
    windowExpression: Seq[NamedExpression], partitionSpec: Seq[Expression], orderSpec: Seq[SortOrder], child: SparkPlan)
    extends WindowExecBase {

  override protected def doExecute(): RDD[InternalRow] = {
    val (calls, frames) = windowExpression.flatMap(NativeWindowExec.parts).unzip
    val (input, results) = (child.output, output.drop(child.output.size))
    val layout = new Layout(input, input, Nil, Step.all(calls, input.size))
    val description = layout.describe("slides" -> (frames.head.lower != UnboundedPreceding))
    val (newBounds, limits) = (bounds(frames.head), Limits.of(sparkContext, None))
    val partitions = partitionSpec.map(SortOrder(_, Ascending))
    val joined = input ++ Seq.fill(layout.width - input.size)(AttributeReference("computed", NullType)()) ++ results
    child.execute().mapPartitionsWithIndex { (partition, rows) =>
      val (waiting, order) = (new Waiting(layout.width, limits.heap / 2), RowOrdering.create(partitions, input))
      val native = new Operator(Native.OpenWindow, description)
      new WindowRows(layout.rows(partition, rows), order, newBounds(), waiting, native, results.size)
        .map(UnsafeProjection.create(input ++ results, joined))
    }
  }

  private def bounds(frame: SpecifiedWindowFrame): () => Bounds =
    if (frame.frameType == RowFrame || frame.isUnbounded) {
      val Seq(lower, upper) = Seq(frame.lower, frame.upper).map {
        case UnboundedPreceding => Long.MinValue / 2
        case UnboundedFollowing => Long.MaxValue / 2
        case CurrentRow => 0L
        case offset => offset.eval().asInstanceOf[Number].longValue
      }
      () => new RowBounds(lower, upper)
    } else {
      val (input, values) = (child.output, orderSpec.map(_.child))
      val keys = values.map(value => AttributeReference("key", value.dataType)())
      val order = orderSpec.zip(keys).map { case (own, key) => SortOrder(key, own.direction, own.nullOrdering, Nil) }
      val Seq(lower, upper) = Seq(frame.lower, frame.upper).map {
        case UnboundedPreceding | UnboundedFollowing => None
        case CurrentRow => Some(keys)
        case offset =>
          Some(Seq(shifted(keys.head, if (order.head.direction == Ascending) offset else UnaryMinus(offset))))
      }
      () => {
        def limit(of: Option[Seq[Expression]]) = of.map(MutableProjection.create(_, keys))
        val keysOf = UnsafeProjection.create(values, input)
        new RangeBounds(keysOf, RowOrdering.create(order, keys), limit(lower), limit(upper))
      }
    }

  /** The analyzer knows this version's expression for each kind of date and interval. */
  private def shifted(key: Attribute, offset: Expression): Expression = key.dataType match {
    case decimal: DecimalType => DecimalAddNoOverflowCheck(key, offset, decimal)
    case _ =>
      val sum = Project(Seq(Alias(Add(key, offset), "limit")()), LocalRelation(Seq(key)))
      session.sessionState.analyzer.execute(sum).expressions.head
  }

  override protected def withNewChildInternal(own: SparkPlan): SparkPlan = copy(child = own)
}

private object NativeWindowExec {
  /** The call and the frame of an expression that is ours. */
  def parts(expression: NamedExpression): Option[(AggregateExpression, SpecifiedWindowFrame)] =
    expression.children
      .collect { case window: WindowExpression => (window.windowFunction, window.windowSpec.frameSpecification) }
      .collectFirst {
        case (call: AggregateExpression, frame: SpecifiedWindowFrame)
            if call.aggregateFunction.isInstanceOf[NativeAggregate] && call.filter.forall(_.deterministic) &&
              Seq(RowFrame, RangeFrame).contains(frame.frameType) => (call, frame)
      }

  /** One of ours for each frame, above Spark's own if that has anything left. All share its sort. */
  def inPlaceOf(stage: WindowExec): SparkPlan = {
    val (ours, others) = stage.windowExpression.partition(parts(_).isDefined)
    def frame(expression: NamedExpression) = parts(expression).map(_._2)
    val below = if (others.isEmpty) stage.child else stage.copy(windowExpression = others)
    val all = ours.map(frame).distinct.foldLeft(below) { (child, own) =>
      NativeWindowExec(ours.filter(frame(_) == own), stage.partitionSpec, stage.orderSpec, child)
    }
    if (all.output == stage.output) all else ProjectExec(stage.output, all)
  }
}
