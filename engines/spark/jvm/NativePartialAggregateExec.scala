import scala.collection.mutable.ArrayBuffer

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.util.truncatedString
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.json4s.JsonDSL._
import org.json4s.jackson.JsonMethods.parse

/** A partial stage on the library's grouping. Its rows are the keys, then a state value for each call. */
private case class NativePartialAggregateExec(
    keys: Seq[NamedExpression],
    calls: Seq[AggregateExpression],
    outputExpressions: Seq[NamedExpression],
    child: SparkPlan)
    extends PartitioningPreservingUnaryExecNode {

  override def output: Seq[Attribute] = outputExpressions.map(_.toAttribute)
  override def producedAttributes: AttributeSet = outputSet -- child.outputSet

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"),
    "numBatches" -> SQLMetrics.createMetric(sparkContext, "number of columnar batches"),
    "numEarlyEmits" -> SQLMetrics.createMetric(sparkContext, "times emitted early"),
    "peakMemory" -> SQLMetrics.createSizeMetric(sparkContext, "peak memory"))

  override def simpleString(maxFields: Int): String = {
    def list(own: Seq[Expression]) = truncatedString(own, "[", ", ", "]", maxFields)
    s"$nodeName(keys=${list(keys)}, functions=${list(calls)})"
  }

  /** The expression of each column, keys first, and the stage's description. */
  private def describe(limit: Long): (Seq[Expression], Array[Byte]) = {
    val columns = ArrayBuffer.from[Expression](keys.map {
      case Alias(key, _) => key
      case key => key
    })
    def place(column: Expression): Int = columns.indexWhere(_.semanticEquals(column), keys.size) match {
      case -1 => columns.addOne(column).size - 1
      case known => known
    }
    val functions = calls.map(_.aggregateFunction.asInstanceOf[NativeAggregate])
    val positions = calls.zip(functions).map { case (call, function) =>
      // An argument may fail on the rows that its filter leaves out.
      val filter = (call.filter ++ function.condition).reduceOption[Expression](And)
      val guarded = function.fields.map {
        case field if filter.isEmpty || field.isInstanceOf[Attribute] => field
        case field => If(filter.get, field, Literal(null, field.dataType))
      }
      ("columns" -> guarded.map(place)) ~ ("filter" -> filter.map(place))
    }
    val (frames, types) = (new Frames, columns.toSeq.map(column => parse(column.dataType.json)))
    frames.add(("keys" -> keys.size) ~ ("columns" -> types) ~ ("calls" -> positions) ~ ("limit" -> limit))
    functions.foreach(function => frames.add(function.call.description.unsafeArray, 0))
    (columns.toSeq, frames.toArray)
  }

  /** Spark has by now put a conversion to rows over a child that gives batches. */
  private def batches(plan: SparkPlan): Option[SparkPlan] = plan match {
    case WholeStageCodegenExec(rows: ColumnarToRowExec) => batches(rows)
    case ColumnarToRowExec(InputAdapter(source)) => Some(source)
    case ColumnarToRowExec(source) => Some(source)
    case _ => Some(plan).filter(_.supportsColumnar)
  }

  override protected def doExecute(): RDD[InternalRow] = {
    val settings = sparkContext.getConf
    // Without the setting, an executor takes all the cores of its machine.
    val cores = if (sparkContext.isLocal) sparkContext.defaultParallelism else Runtime.getRuntime.availableProcessors
    val limit = Stage.limit(settings, settings.getInt("spark.executor.cores", cores))
    val (columns, description) = describe(limit)
    val (input, width, counters) = (child.output, output.size, metrics)
    val ordinals = columns.map(column => input.indexWhere(_.semanticEquals(column))).toArray
    val areCopied = !ordinals.contains(-1) && columns.forall(column => Columns.takes(column.dataType))
    batches(child).filter(_ => areCopied) match {
      case Some(source) =>
        val types = columns.map(_.dataType).toArray
        source.executeColumnar().mapPartitions { batches =>
          new Stage(description, limit, width, counters, Native.AddColumns, batches, { frames =>
            val batch = batches.next()
            counters("numBatches") += 1
            Columns.copy(ordinals.map(batch.column), types, batch.numRows, frames)
          })
        }
      case None =>
        child.execute().mapPartitionsWithIndex { (partition, rows) =>
          val project = UnsafeProjection.create(columns, input)
          project.initialize(partition)
          new Stage(description, limit, width, counters, Native.AddRows, rows, { frames =>
            while (frames.count < Stage.BatchRows && frames.length < Stage.BatchBytes && rows.hasNext) {
              frames.add(project(rows.next()))
            }
          })
        }
    }
  }

  override protected def withNewChildInternal(own: SparkPlan): SparkPlan = copy(child = own)
}
