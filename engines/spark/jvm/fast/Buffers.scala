import java.util.Arrays

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{SpecificInternalRow, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.DataType
import org.apache.spark.unsafe.Platform
import org.apache.spark.util.SizeEstimator

/** The buffers of Spark's own aggregates: one row for each of the library's group numbers. */
private abstract class Buffers {
  /** A group one past the last is added. The row is good until the next call. */
  def apply(group: Int): InternalRow

  /** The bytes held, after this many more rows. */
  def measure(rows: Int): Long

  /** About the bytes of a new group. */
  def groupBytes: Long

  def clear(): Unit
}

private object Buffers {
  def apply(types: Seq[DataType], initialize: InternalRow => Unit): Buffers = {
    def zero(): InternalRow = {
      val row = new SpecificInternalRow(types)
      initialize(row)
      row
    }
    if (types.forall(UnsafeRow.isMutable)) new PackedBuffers(UnsafeProjection.create(types.toArray)(zero()).copy())
    else new ObjectBuffers(zero _)
  }
}

/** Numbers that change in place, side by side in pages. */
private final class PackedBuffers(zero: UnsafeRow) extends Buffers {
  private val size = zero.getSizeInBytes
  private val pageBits = Integer.numberOfTrailingZeros(Integer.highestOneBit((1 << 16) / size.max(1) | 1))
  private val row = new UnsafeRow(zero.numFields)
  private var pages = new Array[Array[Long]](1)
  private var count = 0

  private def offset(group: Int): Long = Platform.LONG_ARRAY_OFFSET + (group & (1 << pageBits) - 1).toLong * size

  override def apply(group: Int): InternalRow = {
    if (group == count) add()
    row.pointTo(pages(group >> pageBits), offset(group), size)
    row
  }

  private def add(): Unit = {
    val page = count >> pageBits
    if (page == pages.length) pages = Arrays.copyOf(pages, 2 * page)
    if (pages(page) == null) pages(page) = new Array[Long]((size / 8) << pageBits)
    zero.writeToMemory(pages(page), offset(count))
    count += 1
  }

  override def measure(rows: Int): Long = count.toLong * size
  override def groupBytes: Long = size

  override def clear(): Unit = {
    pages = new Array(1)
    count = 0
  }
}

/** Strings, collections and objects. Their size is estimated each time that the rows have grown by a quarter. */
private final class ObjectBuffers(zero: () => InternalRow) extends Buffers {
  private var all = new Array[InternalRow](1)
  private var count = 0
  private var (rowsSeen, rowsMeasured, bytes) = (0L, 0L, 0L)

  override def apply(group: Int): InternalRow = {
    if (group == count) {
      if (count == all.length) all = Arrays.copyOf(all, 2 * count)
      all(count) = zero()
      count += 1
    }
    all(group)
  }

  override def measure(rows: Int): Long = {
    rowsSeen += rows
    if (rowsSeen > rowsMeasured + rowsMeasured / 4) {
      bytes = SizeEstimator.estimate(Arrays.copyOf(all, count))
      rowsMeasured = rowsSeen
    }
    (bytes.toDouble * rowsSeen / rowsMeasured.max(1)).toLong
  }

  override val groupBytes: Long = SizeEstimator.estimate(zero())

  override def clear(): Unit = {
    all = new Array(1)
    count = 0
    rowsSeen = 0
    rowsMeasured = 0
  }
}
