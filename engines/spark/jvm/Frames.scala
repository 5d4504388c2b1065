import java.nio.charset.StandardCharsets.UTF_8
import java.util.Arrays

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET
import org.json4s.JValue
import org.json4s.jackson.JsonMethods.compact

/** A message for the library. `frames.rs` draws its layout. */
private class Frames {
  var bytes: Array[Byte] = Array.emptyByteArray
  var length: Int = 0
  var count: Int = 0

  def clear(): Unit = {
    length = 0
    count = 0
  }

  def reserve(more: Long): Unit = if (length + more > bytes.length) {
    if (length + more > Frames.MostBytes) {
      throw new IllegalStateException("a buffer or a batch cannot hold more than 2 GiB")
    }
    bytes = Arrays.copyOf(bytes, (length + more).max(2L * bytes.length).min(Frames.MostBytes).toInt)
  }

  /** Adds a frame, and gives the offset for `Platform` at which its contents are to be written. */
  def open(size: Int, kind: Int = 0): Long = {
    val (start, total) = (BYTE_ARRAY_OFFSET.toLong + length, Frames.span(size))
    reserve(total)
    Platform.putLong(bytes, start, kind.toLong << 32 | size)
    length += total.toInt
    count += 1
    start + 8
  }

  def add(row: UnsafeRow): Unit = {
    val start = open(row.getSizeInBytes)
    row.writeToMemory(bytes, start)
  }

  def add(contents: Array[Byte], kind: Int): Unit = {
    val start = open(contents.length, kind)
    Platform.copyMemory(contents, BYTE_ARRAY_OFFSET, bytes, start, contents.length)
  }

  def add(json: JValue): Unit = add(compact(json).getBytes(UTF_8), 0)

  def addAll(other: Frames): Unit = {
    reserve(other.length)
    System.arraycopy(other.bytes, 0, bytes, length, other.length)
    length += other.length
    count += other.count
  }

  def toArray: Array[Byte] = Arrays.copyOf(bytes, length)
}

private object Frames {
  final val State = 1
  final val Columns = 2
  final val Bounds = 3
  private final val MostBytes = Int.MaxValue - 16L

  /** The bytes of a frame with contents of this size. */
  def span(size: Int): Long = 8 + (size + 7L & -8L)

  /** The size of the contents of the frame that starts here. */
  def sizeAt(bytes: Array[Byte], start: Int): Int =
    Platform.getInt(bytes, BYTE_ARRAY_OFFSET.toLong + start)

  /** Points a row at the frame that starts here, and gives the start of the next. */
  def point(row: UnsafeRow, bytes: Array[Byte], start: Int): Int = {
    val size = sizeAt(bytes, start)
    row.pointTo(bytes, BYTE_ARRAY_OFFSET + 8L + start, size)
    start + span(size).toInt
  }

  /** The rows of one message after another, up to an empty one. Each row is good until the next. */
  def rows(width: Int)(message: () => Array[Byte]): Iterator[UnsafeRow] = new Iterator[UnsafeRow] {
    private val row = new UnsafeRow(width)
    private var bytes = message()
    private var position = 0

    override def hasNext: Boolean = {
      if (position > 0 && position == bytes.length) {
        bytes = message()
        position = 0
      }
      position < bytes.length
    }

    override def next(): UnsafeRow = {
      if (!hasNext) throw new NoSuchElementException
      position = point(row, bytes, position)
      row
    }
  }
}
