import java.io.{DataInputStream, FileInputStream, FileOutputStream}
import java.util.ArrayDeque

import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/** Rows that wait for their results, in batches. Past a limit, further batches wait on the executor's disk. */
private final class Waiting(width: Int, mostBytes: Long) {
  private val batches = Waiting.discardedAtEnd()
  private var held = 0L
  private val row = new UnsafeRow(width)
  private var bytes = Array.emptyByteArray
  private var (position, length) = (0, 0)

  /** The bytes are the queue's from now on. */
  def add(rows: Array[Byte], length: Int): Unit = if (length > 0) {
    val batch =
      if (held > mostBytes) onDisk(rows, length) else new Waiting.Batch(length, rows.length, () => rows, () => ())
    held += batch.heldBytes
    batches.add(batch): Unit
  }

  /** Spark compresses and encrypts the file, as it does its own. */
  private def onDisk(rows: Array[Byte], length: Int): Waiting.Batch = {
    val (block, file) = SparkEnv.get.blockManager.diskBlockManager.createTempLocalBlock()
    val output = SparkEnv.get.serializerManager.wrapStream(block, new FileOutputStream(file))
    try output.write(rows, 0, length)
    finally output.close()
    def read(): Array[Byte] = {
      val input = SparkEnv.get.serializerManager.wrapStream(block, new FileInputStream(file))
      val bytes = new Array[Byte](length)
      try new DataInputStream(input).readFully(bytes)
      finally input.close()
      bytes
    }
    new Waiting.Batch(length, 0, read _, () => file.delete(): Unit)
  }

  def next(): UnsafeRow = {
    if (position == length) {
      val batch = batches.remove()
      try bytes = batch.open()
      finally batch.discard()
      held -= batch.heldBytes
      length = batch.length
      position = 0
    }
    position = Frames.point(row, bytes, position)
    row
  }
}

private object Waiting {
  private final class Batch(val length: Int, val heldBytes: Int, val open: () => Array[Byte], val discard: () => Unit)

  /** The task keeps only this queue alive, and not the rows that have left it. */
  private def discardedAtEnd(): ArrayDeque[Batch] = {
    val batches = new ArrayDeque[Batch]
    TaskContext.get().addTaskCompletionListener[Unit](_ => batches.forEach(_.discard()))
    batches
  }
}
