import java.nio.file.{Files, StandardCopyOption}
import java.util.Properties

import scala.util.Using

/** What the jar was built for. Catalyst's classes change between minor versions of Spark. */
private object Build {
  private val properties = new Properties
  Using.resource(getClass.getResourceAsStream("build.properties"))(properties.load)

  val name: String = properties.getProperty("name")
  val library: String = properties.getProperty("library")
  val platform: String = properties.getProperty("platform")

  def checkSpark(): Unit = {
    val (built, running) = (properties.getProperty("spark"), org.apache.spark.SPARK_VERSION)
    if (!built.split('.').take(2).sameElements(running.split('.').take(2))) {
      throw new IllegalStateException(
        s"$name was built for Spark $built, but this is Spark $running; build it again with that")
    }
  }
}

/** The library in this jar. An error or a panic in it is a `RuntimeException`. */
private object Native {
  final val List = 0
  final val Describe = 1
  final val Compact = 2
  final val Result = 3
  final val Open = 4
  final val AddRows = 5
  final val AddColumns = 6
  final val Take = 7
  final val Close = 8
  final val Abridge = 9

  @native private def call(
      operation: Int, subject: Array[Byte], data: Array[Byte], length: Int): Array[Byte]

  // A JVM loads one file into one class loader only, so each has a copy of its own.
  private lazy val loaded: Unit = {
    Build.checkSpark()
    val copy = Files.createTempFile("udaf", Build.library)
    try {
      Using.resource(getClass.getResourceAsStream(Build.library)) { library =>
        Files.copy(library, copy, StandardCopyOption.REPLACE_EXISTING)
      }
      System.load(copy.toString)
    } catch {
      case cause: LinkageError =>
        throw new IllegalStateException(
          s"${Build.name} was built for ${Build.platform}, and cannot be loaded here: $cause")
    } finally {
      if (!copy.toFile.delete()) copy.toFile.deleteOnExit()
    }
  }

  def apply(operation: Int, subject: Array[Byte], data: Array[Byte], length: Int): Array[Byte] = {
    loaded
    call(operation, subject, data, length)
  }

  def apply(operation: Int, subject: Array[Byte], data: Frames): Array[Byte] =
    apply(operation, subject, data.bytes, data.length)

  def apply(operation: Int, subject: Array[Byte]): Array[Byte] =
    apply(operation, subject, Array.emptyByteArray, 0)
}
