import java.util.Arrays

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.unsafe.Platform

/**
 * Finds each row's frame as the rows go by, as soon as it is known. A frame is a start and an end
 * among all the rows of the task, and neither ever falls.
 */
private abstract class Bounds {
  /** Three numbers for each frame that has been found: its start, its end, and how many rows have it. */
  private var found = new Array[Long](48)
  private var (sent, length) = (0, 0)
  /** The first row of the partition, and the one after the latest. */
  protected var first = 0L
  protected var seen = 0L

  def add(row: InternalRow): Unit

  /** Notes the frames that are known, which are all of them at the end of a partition. */
  protected def settle(isEnd: Boolean): Unit

  /** Notes the next frame as far as it is known, for no rows. The library need then hold none of its rows. */
  protected def noteUnfinished(): Unit

  def endPartition(): Unit = {
    settle(isEnd = true)
    first = seen
  }

  protected def note(from: Long, end: Long, rows: Long): Unit = {
    val start = from.min(end)
    if (length > 0 && found(length - 3) == start && found(length - 2) == end) found(length - 1) += rows
    else {
      if (length == found.length) found = Arrays.copyOf(found, 2 * length)
      found(length) = start
      found(length + 1) = end
      found(length + 2) = rows
      length += 3
    }
  }

  /** Whether the latest message had no room for some frames, as the end of a large partition may bring. */
  def hasUnsent: Boolean = sent > 0

  /** Adds frames to a message, and gives the rows of each that will have a result. */
  def send(frames: Frames): Array[Long] = {
    if (!hasUnsent) noteUnfinished()
    val end = length.min(sent + 3 * 2 * Operator.BatchRows)
    val start = frames.open(8 * (end - sent), Frames.Bounds)
    Platform.copyMemory(found, Platform.LONG_ARRAY_OFFSET + 8L * sent, frames.bytes, start, 8L * (end - sent))
    val rows = new Array[Long]((end - sent) / 3 - (if (end > 0 && found(end - 1) == 0) 1 else 0))
    var at = 0
    while (at < rows.length) {
      rows(at) = found(sent + 3 * at + 2)
      at += 1
    }
    sent = if (end < length) end else 0
    if (!hasUnsent) length = 0
    rows
  }
}

private final class RowBounds(lower: Long, upper: Long) extends Bounds {
  /** The first row that has no frame yet. */
  private var next = 0L

  private def noteNext(rows: Long): Unit =
    note((next + lower).max(first), (next + upper + 1).max(first).min(seen), rows)

  override def add(row: InternalRow): Unit = {
    seen += 1
    settle(isEnd = false)
  }

  override protected def settle(isEnd: Boolean): Unit = while (next < seen && (isEnd || next + upper < seen)) {
    noteNext(1)
    next += 1
  }

  override protected def noteUnfinished(): Unit = if (next < seen) noteNext(0)
}

/** Each limit is a function of the sort keys, or none if that side is unbounded. */
private final class RangeBounds(
    keysOf: UnsafeProjection, order: Ordering[InternalRow], lower: Option[Projection], upper: Option[Projection])
    extends Bounds {

  /** Rows with equal keys. The last in the list is empty, and stands for those that are yet to come. */
  private final class Peers {
    var keys: InternalRow = _
    var start = 0L
    var next: Peers = _
  }

  private var coming = new Peers
  private var latest: InternalRow = _
  /** The first that have no frame yet, and those at which that starts and ends so far. */
  private var waiting = coming
  private var from = if (lower.isDefined) coming else null
  private var to = coming

  private def position(peers: Peers) = if (peers eq coming) seen else peers.start

  override def add(row: InternalRow): Unit = {
    val keys = keysOf(row)
    val isNew = latest == null || order.compare(keys, latest) != 0
    if (isNew) {
      latest = keys.copy()
      coming.keys = latest
      coming.start = seen
      coming.next = new Peers
      coming = coming.next
    }
    seen += 1
    if (isNew) settle(isEnd = false)
  }

  /** Passes over those that compare to the limit with less than this sign. */
  private def advance(start: Peers, limit: Projection, sign: Int): Peers = {
    val bound = limit(waiting.keys)
    var peers = start
    while ((peers ne coming) && order.compare(peers.keys, bound) < sign) peers = peers.next
    peers
  }

  private def locate(): Unit = {
    if (lower.isDefined) from = advance(from, lower.get, 0)
    to = if (upper.isDefined) advance(to, upper.get, 1) else coming
  }

  private def noteWaiting(rows: Long): Unit = note(if (lower.isDefined) position(from) else first, position(to), rows)

  override protected def settle(isEnd: Boolean): Unit = {
    var isKnown = true
    while (isKnown && (waiting ne coming)) {
      locate()
      isKnown = isEnd || ((to ne coming) && (waiting.next ne coming))
      if (isKnown) {
        noteWaiting(position(waiting.next) - waiting.start)
        waiting = waiting.next
      }
    }
    if (isEnd) {
      if (lower.isDefined) from = coming
      to = coming
      latest = null
    }
  }

  override protected def noteUnfinished(): Unit = if (waiting ne coming) noteWaiting(0)
}
