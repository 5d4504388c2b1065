import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter
import org.apache.spark.sql.execution.UnsafeExternalRowSorter
import org.apache.spark.sql.execution.UnsafeExternalRowSorter.PrefixComputer
import org.apache.spark.sql.types.{BinaryType, IntegerType, StructType}
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators

/**
 * Rows of keys and buffers that did not fit, in buckets by the hash of their keys.
 *
 * Spark's sorter holds them, and goes to disk if it must. It gets them in blocks, since it would
 * read single rows back from all over its memory.
 */
private final class Spill(fields: Seq[Attribute], keys: Int, seed: Long) {
  private val hash = UnsafeProjection.create(Seq(XxHash64(fields.take(keys), seed)), fields)
  private val blocks = Array.fill(1 << Spill.BucketBits)(new Frames)
  private val writer = new UnsafeRowWriter(2)

  private val sorter = {
    val prefixes = new PrefixComputer {
      private val prefix = new PrefixComputer.Prefix
      private var blocksStored = 0L
      override def computePrefix(block: InternalRow): PrefixComputer.Prefix = {
        // The blocks of a bucket keep their order, as `collect_list` of sorted rows needs.
        blocksStored += 1
        prefix.value = block.getInt(0).toLong << 48 | blocksStored
        prefix
      }
    }
    val schema = new StructType().add("bucket", IntegerType).add("rows", BinaryType)
    val anyOrder = Ordering.fromLessThan[InternalRow]((_, _) => false)
    val pageBytes = SparkEnv.get.memoryManager.pageSizeBytes
    UnsafeExternalRowSorter.create(schema, anyOrder, PrefixComparators.BINARY, prefixes, pageBytes, true)
  }
  TaskContext.get().addTaskCompletionListener[Unit](_ => sorter.cleanupResources())

  def add(row: UnsafeRow): Unit = {
    val bucket = (hash(row).getLong(0) >>> 64 - Spill.BucketBits).toInt
    blocks(bucket).add(row)
    if (blocks(bucket).length >= Spill.BlockBytes) store(bucket)
  }

  private def store(bucket: Int): Unit = {
    val block = blocks(bucket)
    writer.reset()
    writer.write(0, bucket)
    writer.write(1, block.bytes, 0, block.length)
    sorter.insertRow(writer.getRow)
    if (block.length > 2 * Spill.BlockBytes) blocks(bucket) = new Frames else block.clear()
  }

  /** The rows of each bucket, which must all be read before the next. */
  def buckets(): Iterator[Iterator[UnsafeRow]] = {
    blocks.indices.filter(blocks(_).length > 0).foreach(store)
    blocks.indices.foreach(blocks(_) = null)
    val stored = sorter.sort().buffered
    Iterator.continually(stored).takeWhile(_.hasNext).map { _ =>
      val bucket = stored.head.getInt(0)
      Frames.rows(fields.size) { () =>
        if (stored.hasNext && stored.head.getInt(0) == bucket) stored.next().getBinary(1) else Array.emptyByteArray
      }
    }
  }
}

private object Spill {
  private final val BucketBits = 6
  private final val BlockBytes = 32 << 10
}
