import java.util.Arrays

import scala.util.Try

import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.types.DataType

/**
 * One group's buffer: state values and rows that are yet to be folded, in their order.
 *
 * It is all in the JVM, since Spark never says when it has done with a buffer.
 */
private final class Log extends Frames {
  /** The bytes of the state value that the last fold gave. */
  var folded: Int = 0
  var wasEvaluated: Boolean = false

  def isOneState: Boolean = count == 1 && bytes(4) == Frames.State
}

/**
 * An aggregate of the registry. Its children are its arguments, any sort keys, and last a `true`.
 *
 * A pivot makes every child null in the rows of other cells, so that last one shows which rows count:
 * `ResolvePivot` in https://github.com/apache/spark/blob/v4.0.0/sql/catalyst/src/main/scala/org/apache/spark/sql/catalyst/analysis/Analyzer.scala
 */
private case class NativeAggregate(
    call: Call,
    children: Seq[Expression],
    constants: Seq[String],
    memoryLimit: Option[Long] = None,
    mutableAggBufferOffset: Int = 0,
    inputAggBufferOffset: Int = 0)
    extends TypedImperativeAggregate[Log] with TakesOrder {

  /** The expression of each field of a row. */
  def fields: Seq[Expression] = children.init

  /** What a row must meet to count. */
  def condition: Option[Expression] = Some(children.last).filter(_ != Literal.TrueLiteral)

  @transient private lazy val project: UnsafeProjection = {
    val own = UnsafeProjection.create(fields)
    // It seeds any random argument.
    own.initialize(TaskContext.getPartitionId())
    own
  }
  @transient private lazy val needsOrder = call.unordered.isDefined && !orderingFilled

  override def prettyName: String = call.entry.name
  override def dataType: DataType = call.dataType
  override def nullable: Boolean = call.nullable
  // As for Spark's own sketches, a volatile result is no reason to keep filters on keys from the scan.
  override lazy val deterministic: Boolean = children.forall(_.deterministic)

  // If `finish` refuses no rows, that is an error only where there are none.
  override def defaultResult: Option[Literal] = Try(Literal(eval(new Log), dataType)).toOption

  override def createAggregationBuffer(): Log = new Log

  override def update(log: Log, input: InternalRow): Log = {
    if (children.last.eval(input) != null) log.add(project(input))
    foldIfLong(log)
  }

  override def merge(log: Log, other: Log): Log = {
    requireOrder()
    log.addAll(other)
    foldIfLong(log)
  }

  /** A fold costs as much as the state is long, so it waits until as much again has come. */
  private def foldIfLong(log: Log): Log = {
    if (log.length > NativeAggregate.PendingBytes + 2L * log.folded) fold(log)
    log
  }

  private def fold(log: Log): Array[Byte] = {
    val state = Native(Native.Compact, call.description, log)
    log.clear()
    log.add(state, Frames.State)
    log.folded = state.length
    state
  }

  override def eval(log: Log): Any = {
    // A running frame is evaluated at each row.
    if (log.wasEvaluated && log.count > NativeAggregate.PendingInFrame) fold(log)
    log.wasEvaluated = true
    call.result(log.bytes, log.length)
  }

  /** A state value, so a checkpoint opens after the buffer has gained a field. */
  override def serialize(log: Log): Array[Byte] =
    if (log.isOneState) Arrays.copyOfRange(log.bytes, 8, 8 + Frames.sizeAt(log.bytes, 0)) else fold(log)

  override def deserialize(state: Array[Byte]): Log = {
    val log = new Log
    log.add(state, Frames.State)
    log
  }

  def requireOrder(): Unit = if (needsOrder) throw new PlanException(call.unordered.get)

  override def orderingFilled: Boolean = call.order.nonEmpty

  override def withOrderingWithinGroup(order: Seq[SortOrder]): AggregateFunction =
    if (call.unordered.isDefined) copy(call.sortedBy(order), fields ++ order.map(_.child) :+ children.last)
    else if (order.forall(_.direction == Ascending)) this
    else {
      throw new PlanException(
        s"aggregate `$prettyName` takes no order, so DESC would be passed over; leave out WITHIN GROUP, " +
          "and for a percentile from the top, negate the values and the result")
    }

  override def toAggregateExpression(
      isDistinct: Boolean, filter: Option[Expression]): AggregateExpression = {
    val (arguments, keys) = fields.splitAt(call.arguments)
    // Spark would take the sort keys for a part of what is distinct.
    if (isDistinct && !keys.forall(key => arguments.exists(_.semanticEquals(key)))) {
      throw new PlanException(s"aggregate `$prettyName`: with DISTINCT, it is ordered by its arguments alone")
    }
    super.toAggregateExpression(isDistinct, filter)
  }

  override def sql(isDistinct: Boolean): String = text(isDistinct, _.sql)
  override def toAggString(isDistinct: Boolean): String = text(isDistinct, _.toString)
  override def toString: String = toAggString(false)

  private def text(isDistinct: Boolean, spell: Expression => String): String = {
    val (arguments, keys) = fields.map(spell).splitAt(call.arguments)
    val directed = keys.zip(call.order).map { case (key, direction) => key + direction }
    val order = if (keys.isEmpty) "" else directed.mkString(" WITHIN GROUP (ORDER BY ", ", ", ")")
    val opening = if (isDistinct || call.isDistinct) "(DISTINCT " else "("
    (arguments ++ constants).mkString(prettyName + opening, ", ", ")") + order
  }

  override def withNewMutableAggBufferOffset(offset: Int): ImperativeAggregate =
    copy(mutableAggBufferOffset = offset)

  override def withNewInputAggBufferOffset(offset: Int): ImperativeAggregate =
    copy(inputAggBufferOffset = offset)

  override protected def withNewChildrenInternal(own: IndexedSeq[Expression]): Expression =
    copy(children = own)
}

private object NativeAggregate {
  private final val PendingBytes = 32 << 10
  private final val PendingInFrame = 32
}
