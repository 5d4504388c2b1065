import org.apache.spark.{SparkConf, TaskContext, TaskKilledException}
import org.apache.spark.memory.{MemoryConsumer, TaskMemoryManager}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET

/** The task's share of memory that its groups take. They cannot spill, so they leave early instead. */
private final class Reservation(manager: TaskMemoryManager)
    extends MemoryConsumer(manager, manager.getTungstenMemoryMode) {
  private var isWanted = false

  /** False if the groups must leave. */
  def growTo(bytes: Long): Boolean = {
    val more = bytes - getUsed
    (more <= 0 || acquireMemory(more + bytes / 8) >= more) && !isWanted
  }

  def release(): Unit = {
    freeMemory(getUsed)
    isWanted = false
  }

  // The groups leave after the batch at hand. They are outside the heap, so nothing need wait for that.
  override def spill(size: Long, trigger: MemoryConsumer): Long = {
    val held = getUsed
    freeMemory(held)
    isWanted ||= held > 0
    held
  }
}

/** One task's groups. `fill` takes the next batch from `input`, in the form that `operation` reads. */
private final class Stage(
    description: Array[Byte],
    limit: Long,
    width: Int,
    metrics: Map[String, SQLMetric],
    operation: Int,
    input: Iterator[_],
    fill: Frames => Unit)
    extends Iterator[InternalRow] {

  private val id = Native(Native.Open, description)
  private val memory = new Reservation(Stage.memoryManager)
  private val (batch, row, outputRows) = (new Frames, new UnsafeRow(width), metrics("numOutputRows"))
  /** Rows that have been taken out, and where the next one is. */
  private var taken = Array.emptyByteArray
  private var position = 0
  private var isLeaving = false

  TaskContext.get().addTaskCompletionListener[Unit] { _ =>
    Native(Native.Close, id)
    memory.release()
  }

  override def hasNext: Boolean = {
    while (position == taken.length && (isLeaving || input.hasNext)) {
      if (!isLeaving) group()
      stopIfCancelled()
      taken = Native(Native.Take, id)
      position = 0
      isLeaving = taken.nonEmpty
    }
    position < taken.length
  }

  /** The input need not notice: a range that gives one row at a time never does. */
  private def stopIfCancelled(): Unit =
    if (TaskContext.get().isInterrupted()) throw new TaskKilledException("the task was cancelled")

  private def group(): Unit = {
    var (fits, peak) = (true, metrics("peakMemory").value)
    while (fits && input.hasNext) {
      stopIfCancelled()
      batch.clear()
      fill(batch)
      val held = Platform.getLong(Native(operation, id, batch), BYTE_ARRAY_OFFSET)
      fits = memory.growTo(held) && held <= limit
      peak = peak.max(held)
    }
    metrics("peakMemory").set(peak)
    if (!fits) metrics("numEarlyEmits") += 1
    // Whatever takes the rows may need it.
    memory.release()
  }

  override def next(): InternalRow = {
    if (!hasNext) throw new NoSuchElementException
    val size = Frames.sizeAt(taken, position)
    row.pointTo(taken, BYTE_ARRAY_OFFSET + 8L + position, size)
    position += Frames.span(size).toInt
    outputRows += 1
    row
  }
}

private object Stage {
  final val BatchRows = 4096
  final val BatchBytes = 1 << 20

  /**
   * The most that one task's groups may hold. They are outside the heap, where the container has only
   * its overhead and any off-heap memory, and the JVM itself takes most of the overhead:
   * https://spark.apache.org/docs/latest/configuration.html#application-properties
   */
  def limit(conf: SparkConf, tasks: Int): Long = {
    val usual = (conf.getSizeAsMb("spark.executor.memory", "1g") *
      conf.getDouble("spark.executor.memoryOverheadFactor", 0.1)).toLong.max(384)
    val overhead = conf.getSizeAsMb("spark.executor.memoryOverhead", usual.toString) << 20
    val isOffHeap = conf.getBoolean("spark.memory.offHeap.enabled", false)
    (overhead / 6 + (if (isOffHeap) conf.getSizeAsBytes("spark.memory.offHeap.size", 0L) else 0)) / tasks
  }

  /** The method is public to Java, but Scala keeps it for Spark's own packages. */
  private def memoryManager: TaskMemoryManager =
    classOf[TaskContext].getMethod("taskMemoryManager").invoke(TaskContext.get()).asInstanceOf[TaskMemoryManager]
}
