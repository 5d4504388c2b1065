import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}

/** Gives every session the functions. Name it in `spark.sql.extensions`. */
class Extensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    Build.checkSpark()
    Links.requireFit()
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
    Links.requireFit()
    Catalog.register(spark, prefix)
  }
}
