import org.apache.spark.sql.{SparkSession, SparkSessionExtensions, classic}
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.analysis.FunctionRegistry
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionInfo, Literal}
import org.apache.spark.sql.catalyst.util.toPrettySQL

/** Gives every session the functions. Name it in `spark.sql.extensions`. */
class Extensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    Build.checkSpark()
    Catalog.inject(extensions)
  }
}

/** Gives a running session the functions. */
object Functions {

  /** A name that the session has for another function is an error, and then nothing is registered. */
  def register(spark: SparkSession): Unit = register(spark, "")

  /** The same, with a prefix before each name. */
  def register(spark: SparkSession, prefix: String): Unit = {
    Build.checkSpark()
    Catalog.register(spark, prefix)
  }
}

/** Apart from the entry points, so that they load in a Spark that they then refuse. */
private object Catalog {
  def inject(extensions: SparkSessionExtensions): Unit = {
    checkNames("", FunctionRegistry.builtin.listFunction().map(_.funcName).toSet)
    Entry.all.foreach(own => extensions.injectFunction((FunctionIdentifier(own.name), info(own, ""), build(own, _))))
    extensions.injectPlannerStrategy(_ => NativeStrategy)
  }

  def register(spark: SparkSession, prefix: String): Unit = spark match {
    case session: classic.SparkSession =>
      val state = session.sessionState
      def owner(name: String) = state.catalog.lookupBuiltinOrTempFunction(name).map(_.getClassName)
      checkNames(prefix, owner(_).exists(_ != getClass.getName))
      for (own <- Entry.all if owner(prefix + own.name).isEmpty) {
        val name = FunctionIdentifier(prefix + own.name, Some("session"), Some("system"))
        state.functionRegistry.registerFunction(name, info(own, prefix), build(own, _))
      }
      session.experimental.extraStrategies = (session.experimental.extraStrategies :+ NativeStrategy).distinct
    case _ =>
      throw new PlanException(
        s"a Spark Connect client cannot register ${Build.name}; start its server with this jar in " +
          s"`--jars`, and with `spark.sql.extensions=${Build.name}.Extensions`")
  }

  private def checkNames(prefix: String, isTaken: String => Boolean): Unit =
    Entry.all.map(prefix + _.name).find(isTaken).foreach { name =>
      throw new PlanException(
        s"Spark already has a function named `$name`; give yours another name, or a prefix with " +
          "`Registry::prefixed`")
    }

  private def info(entry: Entry, prefix: String) = {
    val group = if (entry.scalar) "misc_funcs" else "agg_funcs"
    new ExpressionInfo(getClass.getName, null, prefix + entry.name, entry.usage, "", "", "", group, "", "", "java_udf")
  }

  private def build(entry: Entry, operands: Seq[Expression]): Expression = {
    val call = Call(entry, operands)
    val (arguments, constants) = operands.splitAt(call.arguments)
    if (entry.scalar) NativeScalar(call, arguments)
    else NativeAggregate(call, arguments :+ Literal.TrueLiteral, constants.map(toPrettySQL(_)))
  }
}
