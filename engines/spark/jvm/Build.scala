import java.util.Properties

/** What the jar was built for. It uses next to nothing of Scala or Spark, so that it loads in any. */
private object Build {
  private val properties = new Properties
  private val stream = getClass.getResourceAsStream("build.properties")
  try properties.load(stream)
  finally stream.close()

  val name: String = properties.getProperty("name")
  val library: String = properties.getProperty("library")
  val platform: String = properties.getProperty("platform")

  private def line(version: String) = version.replaceFirst("^(\\d+\\.\\d+).*", "$1")

  /** Catalyst's classes change between minor versions of Spark. */
  def checkSpark(): Unit = {
    val built = properties.getProperty("spark")
    val running = s"${line(org.apache.spark.SPARK_VERSION)} on Scala ${line(scala.util.Properties.versionNumberString)}"
    if (built != running) {
      throw new IllegalStateException(
        s"$name was built for Spark $built, but this is Spark $running; build it again with that")
    }
  }
}
