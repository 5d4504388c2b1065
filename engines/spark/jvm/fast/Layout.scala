import scala.collection.mutable.ArrayBuffer

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.types.NumericType
import org.json4s.JObject
import org.json4s.JsonDSL._
import org.json4s.jackson.JsonMethods.parse

/** One call in one operator. If it merges, `buffer` is the field of the input at which its buffer starts. */
private case class Step(function: AggregateFunction, filter: Option[Expression], buffer: Option[Int]) {
  def isOurs: Boolean = function.isInstanceOf[NativeAggregate]
  def width: Int = function.aggBufferAttributes.size
}

private object Step {
  def merges(call: AggregateExpression): Boolean = call.mode == PartialMerge || call.mode == Final

  /** The buffers that are merged are the last fields of the input. */
  def all(calls: Seq[AggregateExpression], fields: Int): Seq[Step] = {
    val widths = calls.map(call => if (merges(call)) call.aggregateFunction.aggBufferAttributes.size else 0)
    calls.zip(widths.scanLeft(fields - widths.sum)(_ + _)).map {
      case (call, start) if merges(call) => Step(call.aggregateFunction, None, Some(start))
      case (call, _) => Step(call.aggregateFunction, call.filter, None)
    }
  }
}

/**
 * The rows that an operator gives the library, and where the keys and our calls' operands are in them.
 *
 * They are its input as it comes, unless something must be computed. That then follows the `kept` fields.
 */
private final class Layout(input: Seq[Attribute], kept: Seq[Attribute], keys: Seq[Expression], steps: Seq[Step])
    extends Serializable {

  private val columns = ArrayBuffer[Expression](keys: _*)
  private def find(column: Expression, among: Iterable[Expression]) =
    among.iterator.indexWhere(own => own == column || own.semanticEquals(column))
  private def place(column: Expression): Int = {
    if (find(column, columns) < 0) columns += column
    find(column, columns)
  }

  private val functions = steps.filter(_.isOurs).map(_.function.asInstanceOf[NativeAggregate])
  private val calls = steps.filter(_.isOurs).zip(functions).map { case (step, function) =>
    val filter = (step.filter ++ function.condition).reduceOption[Expression](And).filter(_ => step.buffer.isEmpty)
    // An argument may fail on the rows that its filter leaves out, or be text that is not valid.
    val guarded = function.fields.map {
      case field if filter.isEmpty => field
      case field: Attribute if field.dataType.isInstanceOf[NumericType] => field
      case field => If(filter.get, field, Literal(null, field.dataType))
    }
    val operands = step.buffer.fold(guarded)(at => Seq(input(at)))
    (operands.map(place), filter.map(place), step.buffer.isDefined)
  }

  private val computed = columns.filter(find(_, input) < 0).toList

  /** The leading fields of a row, which Spark's own aggregates may read. */
  val attributes: Seq[Attribute] = if (computed.isEmpty) input else kept
  private val fields = attributes ++ (if (computed.isEmpty) Nil else columns.filter(find(_, kept) < 0))
  val width: Int = fields.size
  /** The field of each column that the library reads. */
  val ordinals: Array[Int] = columns.map(find(_, fields)).toArray

  /** Whether a batch's own vectors can be read. Spark 3's rows of them lose the nulls inside a struct. */
  def isColumnar: Boolean = computed.isEmpty && (columns ++ kept).forall(column => Columns.takes(column.dataType))

  def rows(partition: Int, source: Iterator[InternalRow]): Iterator[UnsafeRow] = {
    lazy val project = UnsafeProjection.create(fields, input)
    if (computed.nonEmpty) project.initialize(partition)
    source.map {
      case row: UnsafeRow if computed.isEmpty => row
      case row => project(row)
    }
  }

  /** What `operator.rs` reads, with the settings of one kind of operator. */
  def describe(settings: JObject): Array[Byte] = {
    val frames = new Frames
    val positions = calls.map { case (own, filter, merges) =>
      ("columns" -> own) ~ ("filter" -> filter) ~ ("merges" -> merges)
    }
    frames.add(("width" -> width) ~ ("ordinals" -> ordinals.toList) ~ ("calls" -> positions) ~
      ("keys" -> keys.map(key => parse(key.dataType.json))))
    frames.add(settings)
    functions.foreach(function => frames.add(function.call.description, 0))
    frames.toArray
  }
}
