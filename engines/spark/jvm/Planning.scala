import java.util.{Collections, WeakHashMap}

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Window}
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan, SparkStrategy}
import org.apache.spark.sql.internal.SQLConf
import org.slf4j.LoggerFactory

/** What the folder `fast` offers. Nothing else names its classes, so the functions work without them. */
private trait Operators {
  /** Empty if Spark is to plan it. */
  def plan(node: LogicalPlan): Seq[SparkPlan]
  def streams: ColumnarRule
}

/** Checks each call once its place in the query is known, and offers it to the fast path. */
private object Planning extends SparkStrategy {
  private val Setting = "spark.udaf.fastPath"

  private lazy val fastPath: Option[Operators] = Links.missing("FastPath") match {
    case None => Some(Class.forName(s"${Build.name}.FastPath").getConstructor().newInstance().asInstanceOf[Operators])
    case Some(cause) =>
      LoggerFactory.getLogger(Build.name).warn(
        s"${Build.name} runs without its fast path, since the internals of this Spark differ: $cause")
      None
  }

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = {
    val calls = plan.expressions.flatMap(_.collect { case own: NativeAggregate => own })
    plan match {
      case window: Window if window.orderSpec.nonEmpty =>
      case _ => calls.foreach(_.requireOrder())
    }
    if (calls.nonEmpty && !plan.isStreaming && isFast) fastPath.toList.flatMap(_.plan(plan)) else Nil
  }

  def isFast: Boolean = SQLConf.get.getConfString(Setting, "true").trim match {
    case text if text.equalsIgnoreCase("true") => true
    case text if text.equalsIgnoreCase("false") => false
    case text => throw new PlanException(s"$Setting is true or false, and not $text")
  }

  private val served = Collections.newSetFromMap(new WeakHashMap[SparkSessionExtensions, java.lang.Boolean])

  /**
   * A stream is planned before our strategy is asked, but in a session of its own, which gets this rule:
   * https://github.com/apache/spark/blob/v3.5.0/sql/core/src/main/scala/org/apache/spark/sql/execution/streaming/IncrementalExecution.scala
   */
  def serveStreams(extensions: SparkSessionExtensions): Unit = synchronized {
    if (served.add(extensions)) fastPath.foreach(own => extensions.injectColumnar(_ => own.streams))
  }
}
