import org.apache.spark.{SparkContext, TaskContext}
import org.apache.spark.memory.{MemoryConsumer, MemoryMode, TaskMemoryManager}

/** The most that one stage of one task may hold: in the container's overhead, off the heap, and in all. */
private case class Limits(overhead: Long, offHeap: Long, tasks: Int, asked: Long) {
  def native: Long = (overhead + offHeap).min(asked)
  def heap: Long = (Runtime.getRuntime.maxMemory / 8 / tasks).min(asked)
}

private object Limits {

  /**
   * The library's memory is outside the heap, where the container has only its overhead and any
   * off-heap memory, and the JVM itself takes most of the overhead:
   * https://spark.apache.org/docs/latest/configuration.html#application-properties
   */
  def of(context: SparkContext, asked: Option[Long]): Limits = {
    val conf = context.getConf
    val process = if (context.isLocal) "spark.driver" else "spark.executor"
    // Without the setting, an executor takes all the cores of its machine.
    val (all, threads) = (Runtime.getRuntime.availableProcessors, """local\[(\d+).*""".r)
    val cores = context.master match {
      case threads(count) => count.toInt
      case "local" => 1
      case _ => conf.getInt("spark.executor.cores", all)
    }
    val tasks = (cores / conf.getInt("spark.task.cpus", 1)).max(1)
    val usual = conf.getSizeAsMb(s"$process.memory", "1g") * conf.getDouble(s"$process.memoryOverheadFactor", 0.1)
    val overhead = conf.getSizeAsMb(s"$process.memoryOverhead", usual.toLong.max(384).toString) << 20
    val isOffHeap = conf.getBoolean("spark.memory.offHeap.enabled", false)
    val offHeap = if (isOffHeap) conf.getSizeAsBytes("spark.memory.offHeap.size", "0") else 0
    Limits(overhead / 6 / tasks, offHeap / tasks, tasks, asked.getOrElse(Long.MaxValue))
  }
}

/** A stage's share of one of Spark's pools. Its groups cannot spill on demand, so they leave soon after. */
private final class Reservation(mode: MemoryMode) extends MemoryConsumer(Reservation.manager, mode) {
  private var isWanted = false
  TaskContext.get().addTaskCompletionListener[Unit](_ => release())

  /** False if the groups must leave. */
  def growTo(bytes: Long): Boolean = {
    val more = bytes - getUsed
    (more <= 0 || acquireMemory(more + bytes / 8) >= more) && !isWanted
  }

  def release(): Unit = {
    if (getUsed > 0) freeMemory(getUsed)
    isWanted = false
  }

  // The groups leave after the batch at hand, and their limits leave room for that.
  override def spill(size: Long, trigger: MemoryConsumer): Long = {
    val held = getUsed
    release()
    isWanted = held > 0
    held
  }
}

private object Reservation {
  /** The method is public to Java, but Scala keeps it for Spark's own packages. */
  private def manager: TaskMemoryManager =
    classOf[TaskContext].getMethod("taskMemoryManager").invoke(TaskContext.get()).asInstanceOf[TaskMemoryManager]
}
