import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, UnsafeProjection}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.types.DataType

/** A scalar function of the registry. */
private case class NativeScalar(call: Call, children: Seq[Expression])
    extends Expression with CodegenFallback {

  @transient private lazy val project = UnsafeProjection.create(children.map(_.dataType).toArray)

  override def prettyName: String = call.entry.name
  override def dataType: DataType = call.dataType
  override def nullable: Boolean = call.nullable
  override def stateful: Boolean = true
  override lazy val deterministic: Boolean = !call.entry.volatile && children.forall(_.deterministic)
  override def toString: String = children.mkString(s"$prettyName(", ", ", ")")

  override def eval(input: InternalRow): Any = {
    val row = project(InternalRow.fromSeq(children.map(_.eval(input)))).getBytes
    call.result(row, row.length)
  }

  override protected def withNewChildrenInternal(own: IndexedSeq[Expression]): Expression =
    copy(children = own)
}
