import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.vectorized.ColumnarBatch

/** The input of a stage, a batch at a time. */
private abstract class Source {
  def hasNext: Boolean

  /** Copies the next batch for the library. */
  def next(frames: Frames): Unit

  /** The next row of that batch, for Spark's own aggregates. */
  def replay(): InternalRow
}

private final class RowSource(val rows: Iterator[UnsafeRow], width: Int) extends Source {
  private val row = new UnsafeRow(width)
  private var bytes = Array.emptyByteArray
  private var position = 0

  override def hasNext: Boolean = rows.hasNext

  override def next(frames: Frames): Unit = {
    while (!Operator.isFull(frames) && rows.hasNext) frames.add(rows.next())
    bytes = frames.bytes
    position = 0
  }

  override def replay(): InternalRow = {
    position = Frames.point(row, bytes, position)
    row
  }
}

private final class ColumnSource(batches: Iterator[ColumnarBatch], layout: Layout, counter: SQLMetric) extends Source {
  private val types = layout.ordinals.map(layout.attributes(_).dataType)
  private var batch: ColumnarBatch = _
  private var position = 0

  override def hasNext: Boolean = batches.hasNext

  override def next(frames: Frames): Unit = {
    batch = batches.next()
    position = 0
    counter += 1
    Columns.copy(layout.ordinals.map(batch.column), types, batch.numRows, frames)
  }

  override def replay(): InternalRow = {
    position += 1
    batch.getRow(position - 1)
  }
}
