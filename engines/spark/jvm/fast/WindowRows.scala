import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{JoinedRow, UnsafeRow}

/** One task's sorted rows, each joined with the results of its frame. A batch may span many partitions. */
private final class WindowRows(
    input: Iterator[UnsafeRow], partitions: Ordering[InternalRow], bounds: Bounds,
    waiting: Waiting, native: Operator, calls: Int)
    extends Iterator[InternalRow] {

  private val joined = new JoinedRow
  /** A row of the partition that is being read. */
  private var sample: UnsafeRow = _
  private var lastLength = 0
  /** The results that are known, and how many rows have each. */
  private var results: Iterator[UnsafeRow] = Iterator.empty
  private var repeats = Array.emptyLongArray
  private var (position, left) = (0, 0L)

  private def readBatch(): Unit = {
    val (batch, mayRead) = (new Frames, !bounds.hasUnsent)
    batch.reserve(lastLength)
    while (mayRead && !Operator.isFull(batch) && input.hasNext) {
      val row = input.next()
      if (sample == null || partitions.compare(row, sample) != 0) {
        bounds.endPartition()
        sample = row.copy()
      }
      batch.add(row)
      bounds.add(row)
    }
    if (mayRead && !input.hasNext) bounds.endPartition()
    val length = batch.length
    repeats = bounds.send(batch)
    lastLength = batch.length.min(2 * Operator.BatchBytes)
    native.add(batch)
    waiting.add(batch.bytes, length)
    results = native.take(Operator.Results, calls)
    position = 0
  }

  override def hasNext: Boolean = {
    def isKnown = left > 0 || position < repeats.length
    while (!isKnown && (bounds.hasUnsent || input.hasNext)) readBatch()
    // After `coalesce`, one task runs many of these in turn.
    if (!isKnown) native.close()
    isKnown
  }

  override def next(): InternalRow = {
    if (!hasNext) throw new NoSuchElementException
    if (left == 0) {
      joined.withRight(results.next())
      left = repeats(position)
      position += 1
    }
    left -= 1
    joined.withLeft(waiting.next())
  }
}
