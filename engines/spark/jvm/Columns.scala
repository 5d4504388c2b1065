import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.ColumnVector
import org.apache.spark.unsafe.Platform._
import org.apache.spark.unsafe.types.UTF8String

/** Copies the columns of a batch, in the layout that `columns.rs` draws. */
private object Columns {
  def takes(dataType: DataType): Boolean = dataType match {
    case BooleanType | ByteType | ShortType | IntegerType | LongType | FloatType | DoubleType => true
    case DateType | TimestampType | TimestampNTZType | BinaryType | _: StringType => true
    case decimal: DecimalType => decimal.precision <= Decimal.MAX_LONG_DIGITS
    case _ => false
  }

  def copy(vectors: Array[ColumnVector], types: Array[DataType], rows: Int, frames: Frames): Unit = {
    val count = frames.open(4)
    putInt(frames.bytes, count, rows)
    for ((vector, dataType) <- vectors.zip(types)) {
      def fixed(width: Int)(put: Put): Unit = each(vector, rows, frames, width, put)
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

  // The usual types are read in bulk if they can be, which a vector does at the speed of a copy.
  private def doubles(vector: ColumnVector, rows: Int, frames: Frames): Unit =
    if (vector.hasNull) each(vector, rows, frames, 8, (to, at, row) => putDouble(to, at, vector.getDouble(row)))
    else bulk(vector.getDoubles(0, rows), DOUBLE_ARRAY_OFFSET, 8 * rows, frames)

  private def longs(vector: ColumnVector, rows: Int, frames: Frames): Unit =
    if (vector.hasNull) each(vector, rows, frames, 8, (to, at, row) => putLong(to, at, vector.getLong(row)))
    else bulk(vector.getLongs(0, rows), LONG_ARRAY_OFFSET, 8 * rows, frames)

  private def integers(vector: ColumnVector, rows: Int, frames: Frames): Unit =
    if (vector.hasNull) each(vector, rows, frames, 4, (to, at, row) => putInt(to, at, vector.getInt(row)))
    else bulk(vector.getInts(0, rows), INT_ARRAY_OFFSET, 4 * rows, frames)

  private def bulk(values: AnyRef, offset: Int, size: Int, frames: Frames): Unit = {
    val start = frames.open(size)
    copyMemory(values, offset, frames.bytes, start, size)
  }

  private def strings(vector: ColumnVector, isBinary: Boolean, rows: Int, frames: Frames): Unit = {
    val offsets = frames.open(4 * (rows + 1))
    val hasNull = vector.hasNull
    // The frame of bytes is opened last, when its size is known. They go where it will be.
    var (size, row) = (0, 0)
    putInt(frames.bytes, offsets, 0)
    while (row < rows) {
      if (!hasNull || !vector.isNullAt(row)) {
        val text = if (isBinary) UTF8String.fromBytes(vector.getBinary(row)) else vector.getUTF8String(row)
        frames.reserve(16L + size + text.numBytes)
        text.writeToMemory(frames.bytes, BYTE_ARRAY_OFFSET + 8L + frames.length + size)
        size += text.numBytes
      }
      row += 1
      putInt(frames.bytes, offsets + 4L * row, size)
    }
    frames.open(size): Unit
  }
}
