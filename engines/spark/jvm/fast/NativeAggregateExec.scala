import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.util.truncatedString
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** Any stage of an aggregation, on the library's grouping. Its input and output are those of Spark's own. */
private case class NativeAggregateExec(
    requiredChildDistributionExpressions: Option[Seq[Expression]],
    isStreaming: Boolean,
    numShufflePartitions: Option[Int],
    groupingExpressions: Seq[NamedExpression],
    aggregateExpressions: Seq[AggregateExpression],
    aggregateAttributes: Seq[Attribute],
    initialInputBufferOffset: Int,
    resultExpressions: Seq[NamedExpression],
    child: SparkPlan)
    extends BaseAggregateExec {

  override def nodeName: String =
    if (requiredChildDistributionExpressions.isEmpty) "NativePartialAggregate" else "NativeFinalAggregate"

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"),
    "numBatches" -> SQLMetrics.createMetric(sparkContext, "number of columnar batches"),
    "numEarlyEmits" -> SQLMetrics.createMetric(sparkContext, "times emitted early"),
    "numSpills" -> SQLMetrics.createMetric(sparkContext, "times spilled"),
    "peakMemory" -> SQLMetrics.createSizeMetric(sparkContext, "peak memory"))

  override def simpleString(maxFields: Int): String = {
    def list(own: Seq[Expression]) = truncatedString(own, "[", ", ", "]", maxFields)
    s"$nodeName(keys=${list(groupingExpressions)}, functions=${list(aggregateExpressions)})"
  }

  /** Spark has by now put a conversion to rows over a child that gives batches. */
  private def batches(plan: SparkPlan): Option[SparkPlan] = plan match {
    case _: WholeStageCodegenExec | _: InputAdapter | _: ColumnarToRowExec => batches(plan.children.head)
    case _ => Some(plan).filter(_.supportsColumnar)
  }

  override protected def doExecute(): RDD[InternalRow] = {
    val asked = aggregateExpressions.map(_.aggregateFunction).collect { case own: NativeAggregate => own.memoryLimit }
    val stage = new Stage(this, Limits.of(sparkContext, asked.flatten.reduceOption(_ min _)))
    val (layout, counter) = (stage.layout, metrics("numBatches"))
    batches(child).filter(_ => layout.isColumnar) match {
      case Some(columnar) =>
        columnar.executeColumnar().mapPartitionsWithIndex { (partition, batches) =>
          stage.run(new ColumnSource(batches, layout, counter), partition)
        }
      case None =>
        child.execute().mapPartitionsWithIndex { (partition, rows) =>
          stage.run(new RowSource(layout.rows(partition, rows), layout.width), partition)
        }
    }
  }

  override protected def withNewChildInternal(own: SparkPlan): SparkPlan = copy(child = own)
}

private object NativeAggregateExec {
  def inPlaceOf(stage: BaseAggregateExec): SparkPlan = NativeAggregateExec(
    stage.requiredChildDistributionExpressions, stage.isStreaming, stage.numShufflePartitions,
    stage.groupingExpressions, stage.aggregateExpressions, stage.aggregateAttributes,
    stage.initialInputBufferOffset, stage.resultExpressions, stage.child)
}
