import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, LogicalPlan, Window}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}
import org.apache.spark.sql.execution.aggregate._
import org.apache.spark.sql.execution.window.WindowExec
import org.apache.spark.sql.types._

/** Plans an aggregation or a window as Spark does, and puts our operators in place of its own. */
private class FastPath extends Operators {
  override def plan(node: LogicalPlan): Seq[SparkPlan] = {
    val planner = SparkSession.active.sessionState.planner
    node match {
      // All its stages or none, since only ours can read the bare values that ours give.
      case _: Aggregate =>
        planner.Aggregation(node)
          .filter(_.collect { case stage: BaseAggregateExec => stage }.forall(covers))
          .map(_.transformUp { case stage: BaseAggregateExec => NativeAggregateExec.inPlaceOf(stage) })
      case _: Window =>
        planner.Window(node).map(_.transformUp { case stage: WindowExec => NativeWindowExec.inPlaceOf(stage) })
      case _ => Nil
    }
  }

  /** Only the first stage is ours, so what a checkpoint holds is Spark's own layout of state values. */
  override val streams: ColumnarRule = new ColumnarRule {
    override val preColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
      override def apply(plan: SparkPlan): SparkPlan = plan.transformUp {
        case stage: ObjectHashAggregateExec
            if stage.isStreaming && isFirst(stage) && covers(stage) && Planning.isFast =>
          NativeAggregateExec.inPlaceOf(stage)
      }
    }
  }

  private def isFirst(stage: BaseAggregateExec): Boolean =
    stage.requiredChildDistributionExpressions.isEmpty && !stage.aggregateExpressions.exists(Step.merges) &&
      stage.aggregateExpressions.exists(_.aggregateFunction.isInstanceOf[NativeAggregate])

  private def covers(stage: BaseAggregateExec): Boolean = stage match {
    case _: HashAggregateExec | _: ObjectHashAggregateExec | _: SortAggregateExec =>
      stage.groupingExpressions.forall(key => isPlain(key.dataType) && Call.collation(key.dataType).isEmpty) &&
        stage.aggregateExpressions.forall(_.filter.forall(_.deterministic))
    case _ => false
  }

  private def isPlain(dataType: DataType): Boolean = dataType match {
    case ArrayType(element, _) => isPlain(element)
    case StructType(fields) => fields.nonEmpty && fields.forall(field => isPlain(field.dataType))
    case _: DecimalType => true
    case other => Columns.takes(other)
  }
}
