import java.nio.charset.StandardCharsets.UTF_8
import java.time.ZoneOffset

import scala.util.Try

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.{DateTimeUtils, toPrettySQL}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._
import org.json4s._
import org.json4s.JsonDSL._
import org.json4s.jackson.JsonMethods.{compact, parse}

/**
 * One function of the registry. No more than its last `constants` operands are constants.
 *
 * @param operands their names, for each way to call it
 */
private case class Entry(
    name: String, usage: String, scalar: Boolean, volatile: Boolean, constants: Int, operands: Seq[Seq[String]])

private object Entry {
  lazy val all: Seq[Entry] = Call.ask(Native.List, Array.emptyByteArray).children.map { own =>
    def field[T](name: String): T = (own \ name).values.asInstanceOf[T]
    val constants = field[BigInt]("constants").toInt
    Entry(field("name"), field("usage"), field("scalar"), field("volatile"), constants, field("operands"))
  }
}

/**
 * A call as the library has bound it. Its constants are settled here, out of the optimiser's reach.
 *
 * @param operands the description of each operand, with its value if it is known
 * @param unordered for an `ordered` aggregate, what to say if it is given no order
 * @param order the direction of each sort key, as SQL has it
 * @param isDistinct whether the library drops repeated rows itself
 */
private case class Call(
    entry: Entry,
    operands: Seq[(String, Option[Seq[Byte]])],
    description: Array[Byte],
    dataType: DataType,
    nullable: Boolean,
    arguments: Int,
    unordered: Option[String],
    zone: String,
    order: Seq[String],
    isDistinct: Boolean) {

  // The names are for messages. Spark must take `f(TS)` and `f(ts)` for one expression.
  @transient private lazy val identity =
    (entry.name, zone, order, isDistinct, dataType,
      operands.map { case (text, value) => (parse(text) \ "type", value) })
  override def hashCode: Int = identity.hashCode
  override def equals(other: Any): Boolean = other match {
    case call: Call => identity == call.identity
    case _ => false
  }

  /** The result of a buffer's frames, or of a scalar function's row. */
  def result(data: Array[Byte], length: Int): Any = {
    val (bytes, row) = (Native(Native.Result, description, data, length), new UnsafeRow(1))
    row.pointTo(bytes, bytes.length)
    row.get(0, dataType)
  }

  def sortedBy(order: Seq[SortOrder]): Call = Call.bind(entry, operands, order, zone, isDistinct)

  /** It is given no order yet. */
  def distinct: Call = Call.bind(entry, operands, Nil, zone, isDistinct = true)
}

private object Call {
  def apply(entry: Entry, operands: Seq[Expression]): Call = {
    val described = operands.zipWithIndex.map { case (operand, position) =>
      val value = if (position >= operands.size - entry.constants) constant(operand) else None
      (compact(describe(operand) ~ ("known" -> value.isDefined)), value)
    }
    val zone = DateTimeUtils.getZoneId(SQLConf.get.sessionLocalTimeZone).normalized
    bind(entry, described, Nil, if (zone == ZoneOffset.UTC) "UTC" else zone.getId, isDistinct = false)
  }

  private def bind(
      entry: Entry, operands: Seq[(String, Option[Seq[Byte]])], order: Seq[SortOrder], zone: String,
      isDistinct: Boolean): Call = {
    val keys = order.map { key =>
      ("key" -> describe(key.child)) ~ ("descending" -> (key.direction == Descending)) ~
        ("nulls_first" -> (key.nullOrdering == NullsFirst))
    }
    val frames = new Frames
    frames.add(("name" -> entry.name) ~ ("operands" -> operands.map(own => parse(own._1))) ~ ("order" -> keys) ~
      ("zone" -> zone) ~ ("distinct" -> isDistinct))
    operands.flatMap(_._2).foreach(row => frames.add(row.toArray, 0))
    val answer = ask(Native.Describe, frames.toArray)
    Call(
      entry,
      operands,
      frames.toArray,
      DataType.fromJson(compact(answer \ "type")),
      answer \ "nullable" == JBool.True,
      (answer \ "arguments").values.asInstanceOf[BigInt].toInt,
      Some(answer \ "unordered").collect { case JString(refusal) => refusal },
      zone,
      order.map(key => s" ${key.direction.sql} ${key.nullOrdering.sql}"),
      isDistinct)
  }

  def ask(operation: Int, subject: Array[Byte]): JValue =
    try parse(new String(Native(operation, subject), UTF_8))
    catch {
      case error: RuntimeException if error.getClass == classOf[RuntimeException] =>
        throw new PlanException(error.getMessage)
    }

  /** Some foldable expressions, such as `current_date()`, have no value until they are optimised. */
  private def constant(operand: Expression): Option[Seq[Byte]] = {
    val replaced = operand.transformDown { case own: RuntimeReplaceable => own.replacement }
    Some(replaced).filter(_.foldable).flatMap(own => Try(own.eval()).toOption).map { value =>
      val row = InterpretedUnsafeProjection.createProjection(Seq(Literal(value, operand.dataType)))
      row(InternalRow.empty).getBytes.toSeq
    }
  }

  private def describe(operand: Expression): JObject =
    ("name" -> toPrettySQL(operand)) ~ ("type" -> parse(operand.dataType.json)) ~
      ("collation" -> collation(operand.dataType))

  /** The first one inside a type that is not the order of bytes. */
  def collation(dataType: DataType): Option[String] = dataType match {
    case text: StringType => text.typeName.split(" collate ").drop(1).find(_ != "UTF8_BINARY")
    case ArrayType(element, _) => collation(element)
    case MapType(key, value, _) => collation(key).orElse(collation(value))
    case StructType(fields) => fields.flatMap(field => collation(field.dataType)).headOption
    case _ => None
  }
}
