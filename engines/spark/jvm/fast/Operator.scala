import org.apache.spark.{TaskContext, TaskKilledException}
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/** The half of an operator that is in the library. It lasts until it is closed, or its task ends. */
private final class Operator(kind: Int, description: Array[Byte]) {
  private val id = Native(kind, description)
  TaskContext.get().addTaskCompletionListener[Unit](_ => close())

  def close(): Unit = Native(Native.Close, id): Unit

  def add(frames: Frames): Array[Byte] = ask(Native.Add, frames.bytes, frames.length)

  /** All that it has to give, in one of the forms of `Operator`. */
  def take(form: Byte, width: Int): Iterator[UnsafeRow] = Frames.rows(width)(() => ask(Native.Take, Array(form), 1))

  /** The input need not notice a cancellation: a range that gives one row at a time never does. */
  private def ask(operation: Int, data: Array[Byte], length: Int): Array[Byte] = {
    if (TaskContext.get().isInterrupted()) throw new TaskKilledException("the task was cancelled")
    Native(operation, id, data, length)
  }
}

private object Operator {
  final val StateValues: Byte = 0
  final val BareValues: Byte = 1
  final val Results: Byte = 2

  final val BatchRows = 4096
  final val BatchBytes = 1 << 20

  def isFull(batch: Frames): Boolean = batch.count >= BatchRows || batch.length >= BatchBytes
}
