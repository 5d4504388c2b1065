import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Partial}
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, LogicalPlan, Window}
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** Plans an aggregation as Spark does, and replaces its partial stage if all its calls are ours. */
private object NativeStrategy extends SparkStrategy {
  private val Setting = "spark.udaf.fastPath"

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = {
    val calls = plan.expressions.flatMap(_.collect { case own: NativeAggregate => own })
    plan match {
      case window: Window if window.orderSpec.nonEmpty =>
      case _ => calls.foreach(_.requireOrder())
    }
    plan match {
      case _: Aggregate if calls.nonEmpty && !plan.isStreaming && isOn =>
        SparkSession.active.sessionState.planner.Aggregation(plan).map(_.transformDown {
          case stage: BaseAggregateExec if covers(stage) =>
            NativePartialAggregateExec(
              stage.groupingExpressions, stage.aggregateExpressions, stage.resultExpressions, stage.child)
        })
      case _ => Nil
    }
  }

  private def isOn: Boolean = {
    val text = SQLConf.get.getConfString(Setting, "true")
    text.trim.toBooleanOption.getOrElse(throw new PlanException(s"$Setting is true or false, and not $text"))
  }

  private def covers(stage: BaseAggregateExec): Boolean =
    stage.requiredChildDistributionExpressions.isEmpty && stage.aggregateExpressions.nonEmpty &&
      stage.groupingExpressions.forall(key => isPlain(key.dataType) && Call.collation(key.dataType).isEmpty) &&
      stage.aggregateExpressions.forall {
        case AggregateExpression(own: NativeAggregate, Partial, false, filter, _) =>
          own.fields.forall(field => isPlain(field.dataType)) && (filter ++ own.condition).forall(_.deterministic)
        case _ => false
      }

  private def isPlain(dataType: DataType): Boolean = dataType match {
    case ArrayType(element, _) => isPlain(element)
    case StructType(fields) => fields.nonEmpty && fields.forall(field => isPlain(field.dataType))
    case _: DecimalType => true
    case other => Columns.takes(other)
  }
}
