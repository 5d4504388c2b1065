import java.util.Arrays

import org.apache.spark.sql.execution.vectorized.WritableColumnVector
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.ColumnVector
import org.apache.spark.unsafe.Platform._
import org.apache.spark.unsafe.types.UTF8String

/** Copies the columns of a batch, in the layout that `columns.rs` draws. */
private object Columns {
  private final val FramesOfColumn = 4

  def takes(dataType: DataType): Boolean = dataType match {
    case BooleanType | ByteType | ShortType | IntegerType | LongType | FloatType | DoubleType => true
    case DateType | TimestampType | TimestampNTZType | BinaryType | _: StringType => true
    case decimal: DecimalType => decimal.precision <= Decimal.MAX_LONG_DIGITS
    case _ => false
  }

  def copy(vectors: Array[ColumnVector], types: Array[DataType], rows: Int, frames: Frames): Unit = {
    val count = frames.open(4, Frames.Columns)
    putInt(frames.bytes, count, rows)
    for ((vector, dataType) <- vectors.zip(types)) {
      def fixed(width: Int)(put: Put): Unit = each(vector, rows, frames, width, put)
      val next = frames.count + FramesOfColumn
      val flags = frames.open(if (vector.hasNull) rows else 0)
      if (vector.hasNull) {
        for (row <- 0 until rows) putBoolean(frames.bytes, flags + row, vector.isNullAt(row))
      }
      dataType match {
        case DoubleType => doubles(vector, rows, frames)
        case LongType | TimestampType | TimestampNTZType => longs(vector, rows, frames)
        case IntegerType | DateType => integers(vector, rows, frames)
        case FloatType => fixed(4)((to, at, row) => putFloat(to, at, vector.getFloat(row)))
        case ShortType => fixed(2)((to, at, row) => putShort(to, at, vector.getShort(row)))
        case ByteType => fixed(1)((to, at, row) => putByte(to, at, vector.getByte(row)))
        case BooleanType => fixed(1)((to, at, row) => putBoolean(to, at, vector.getBoolean(row)))
        case own: DecimalType =>
          fixed(8)((to, at, row) => putLong(to, at, vector.getDecimal(row, own.precision, own.scale).toUnscaledLong))
        case _ => strings(vector, dataType == BinaryType, rows, frames)
      }
      while (frames.count < next) frames.open(0)
    }
  }

  private trait Put {
    def apply(to: Array[Byte], at: Long, row: Int): Unit
  }

  /** A null row may hold anything, and some vectors throw when it is read. */
  private def each(vector: ColumnVector, rows: Int, frames: Frames, width: Int, put: Put): Unit = {
    val start = frames.open(rows * width)
    val (bytes, hasNull) = (frames.bytes, vector.hasNull)
    var row = 0
    while (row < rows) {
      if (!hasNull || !vector.isNullAt(row)) put(bytes, start + row.toLong * width, row)
      row += 1
    }
  }

  /**
   * Whether a vector of a usual type can be read at the speed of a copy. Spark 3.5.0 would pass over
   * its dictionary: https://github.com/apache/spark/pull/42850
   */
  private def isBulk(vector: ColumnVector): Boolean = vector match {
    case coded: WritableColumnVector if coded.hasDictionary => false
    case _ => !vector.hasNull
  }

  private def doubles(vector: ColumnVector, rows: Int, frames: Frames): Unit =
    if (!isBulk(vector)) each(vector, rows, frames, 8, (to, at, row) => putDouble(to, at, vector.getDouble(row)))
    else bulk(vector.getDoubles(0, rows), DOUBLE_ARRAY_OFFSET, 8 * rows, frames)

  private def longs(vector: ColumnVector, rows: Int, frames: Frames): Unit =
    if (!isBulk(vector)) each(vector, rows, frames, 8, (to, at, row) => putLong(to, at, vector.getLong(row)))
    else bulk(vector.getLongs(0, rows), LONG_ARRAY_OFFSET, 8 * rows, frames)

  private def integers(vector: ColumnVector, rows: Int, frames: Frames): Unit =
    if (!isBulk(vector)) each(vector, rows, frames, 4, (to, at, row) => putInt(to, at, vector.getInt(row)))
    else bulk(vector.getInts(0, rows), INT_ARRAY_OFFSET, 4 * rows, frames)

  private def bulk(values: AnyRef, offset: Int, size: Int, frames: Frames): Unit = {
    val start = frames.open(size)
    copyMemory(values, offset, frames.bytes, start, size)
  }

  private def strings(vector: ColumnVector, isBinary: Boolean, rows: Int, frames: Frames): Unit =
    Some(vector).collect { case coded: WritableColumnVector if coded.hasDictionary => entries(coded, rows) } match {
      case Some((keys, firstRows)) if firstRows.nonEmpty =>
        texts(vector, isBinary, firstRows, frames)
        bulk(keys, INT_ARRAY_OFFSET, 4 * rows, frames)
      case _ => texts(vector, isBinary, Array.range(0, rows), frames)
    }

  /** Numbers the entries of its dictionary that a batch uses: each row's number, and a row for each number. */
  private def entries(vector: WritableColumnVector, rows: Int): (Array[Int], Array[Int]) = {
    val (ids, hasNull) = (vector.getDictionaryIds.getInts(0, rows), vector.hasNull)
    val (keys, firstRows) = (new Array[Int](rows), new Array[Int](rows))
    // Each entry's number plus one, in a slot that it may share with others, and then lose.
    val slots = new Array[Int](Integer.highestOneBit(rows | 1) * 2)
    var (count, row) = (0, 0)
    while (row < rows) {
      if (!hasNull || !vector.isNullAt(row)) {
        val slot = ids(row) & slots.length - 1
        if (slots(slot) == 0 || ids(firstRows(slots(slot) - 1)) != ids(row)) {
          firstRows(count) = row
          count += 1
          slots(slot) = count
        }
        keys(row) = slots(slot) - 1
      }
      row += 1
    }
    (keys, Arrays.copyOf(firstRows, count))
  }

  private def texts(vector: ColumnVector, isBinary: Boolean, rows: Array[Int], frames: Frames): Unit = {
    val offsets = frames.open(4 * (rows.length + 1))
    val hasNull = vector.hasNull
    // The frame of bytes is opened last, when its size is known. They go where it will be.
    var (size, done) = (0, 0)
    putInt(frames.bytes, offsets, 0)
    while (done < rows.length) {
      val row = rows(done)
      if (!hasNull || !vector.isNullAt(row)) {
        val text = if (isBinary) UTF8String.fromBytes(vector.getBinary(row)) else vector.getUTF8String(row)
        frames.reserve(16L + size + text.numBytes)
        text.writeToMemory(frames.bytes, BYTE_ARRAY_OFFSET + 8L + frames.length + size)
        size += text.numBytes
      }
      done += 1
      putInt(frames.bytes, offsets + 4L * done, size)
    }
    frames.open(size): Unit
  }
}
