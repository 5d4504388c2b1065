import org.apache.spark.memory.MemoryMode
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.JoinedRow
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET
import org.json4s.JsonDSL._

/** One task's groups. The library has their keys and our buffers, and `BuiltIns` has any others. */
private final class Groups(
    layout: Layout, keys: Int, steps: Seq[Step], limits: Limits, partition: Int, peak: SQLMetric) {

  private val builtIns =
    Some(steps.filterNot(_.isOurs)).filter(_.nonEmpty).map(new BuiltIns(_, layout.attributes, partition))
  private val native = {
    val mostRows = builtIns.fold(Long.MaxValue)(own => (limits.heap / 8 / own.buffers.groupBytes.max(1)).max(1))
    val settings = ("limit" -> limits.native) ~ ("most_rows" -> mostRows) ~ ("gives_groups" -> builtIns.isDefined)
    new Operator(Native.OpenGroups, layout.describe(settings))
  }
  private val (heap, offHeap) = (new Reservation(MemoryMode.ON_HEAP), new Reservation(MemoryMode.OFF_HEAP))
  private val batch = new Frames
  /** The rows of the latest batch that the library has yet to group. */
  private var waiting = 0L

  def isAmidBatch: Boolean = waiting > 0

  /**
   * Groups rows until there are no more, or the groups must leave.
   *
   * @param mayStop if false, they never must
   * @param mayRead if false, it only goes on with the latest batch
   */
  def fill(source: Source, mayStop: Boolean, mayRead: Boolean = true): Unit = {
    var fits = true
    while ((isAmidBatch || (mayRead && source.hasNext)) && (fits || !mayStop)) {
      // An empty message asks for more of the last one, whose rows the source may still need.
      batch.clear()
      if (waiting == 0) source.next(batch)
      val answer = native.add(batch)
      def number(at: Int) = Platform.getLong(answer, BYTE_ARRAY_OFFSET + 8L * at)
      val (held, rows) = (number(0), number(1).toInt)
      waiting = number(2)
      builtIns.foreach(_.add(source, rows, answer, BYTE_ARRAY_OFFSET + 24L))
      val onHeap = builtIns.fold(0L)(_.buffers.measure(rows))
      fits = held <= limits.native && onHeap <= limits.heap &&
        offHeap.growTo(held - limits.overhead) && heap.growTo(onHeap)
      peak.set(peak.value.max(held + onHeap))
    }
    // Whatever takes the rows may need it.
    heap.release()
    offHeap.release()
  }

  def close(): Unit = native.close()

  /** Takes all the groups out: the keys, a field for each of our calls, and then those of the others. */
  def take(form: Byte): Iterator[InternalRow] = {
    val ours = native.take(form, keys + steps.count(_.isOurs))
    builtIns.fold[Iterator[InternalRow]](ours) { others =>
      val joined = new JoinedRow
      var group = -1
      val all = ours.map { row =>
        group += 1
        joined(row, if (form == Operator.Results) others.finished(group) else others.serialized(group))
      }
      all ++ {
        others.buffers.clear()
        Iterator.empty
      }
    }
  }
}
