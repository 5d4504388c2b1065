import java.lang.invoke.{MethodHandles, MethodType}
import java.lang.reflect.{Method, Modifier}

import scala.collection.mutable

import org.apache.xbean.asm9.ClassReader

/**
 * Finds out whether our classes fit this Spark, which may be a vendor's fork with the same version.
 *
 * A JVM links a method only when it is first called, and that could be in the middle of a job.
 */
private object Links {
  // The tags of the constant pool: https://docs.oracle.com/javase/specs/jvms/se8/html/jvms-4.html#jvms-4.4
  private final val ClassTag = 7
  private val MethodTags = Set(10, 11)

  private val loader = getClass.getClassLoader

  private lazy val ofFunctions = missing("Catalog$")

  /** Throws if the functions cannot run in this Spark. */
  def requireFit(): Unit = ofFunctions.foreach { cause =>
    throw new IllegalStateException(s"${Build.name} cannot run in this Spark, whose internals differ: $cause")
  }

  /** The first thing that is missing, of all that this class of ours needs through any other. */
  def missing(root: String): Option[String] =
    try {
      visit(s"${Build.name}/$root", mutable.Set.empty)
      None
    } catch { case cause @ (_: LinkageError | _: ReflectiveOperationException | _: TypeNotPresentException) =>
      Some(cause.toString)
    }

  private def load(name: String) = Class.forName(name.replace('/', '.'), false, loader)

  private def visit(name: String, seen: mutable.Set[String]): Unit = if (seen.add(name)) {
    val own = load(name)
    if (name.startsWith(s"${Build.name}/")) {
      if (!Modifier.isAbstract(own.getModifiers)) requireComplete(own)
      val stream = loader.getResourceAsStream(s"$name.class")
      val pool = try new ClassReader(stream) finally stream.close()
      val room = new Array[Char](pool.getMaxStringLength)
      for (at <- (1 until pool.getItemCount).map(pool.getItem) if at > 0) {
        val tag = pool.readByte(at - 1)
        if (tag == ClassTag) visit(pool.readUTF8(at, room), seen)
        if (MethodTags(tag)) {
          val member = pool.getItem(pool.readUnsignedShort(at + 2))
          resolve(pool.readClass(at, room), pool.readUTF8(member, room), pool.readUTF8(member + 2, room))
        }
      }
    }
  }

  private def resolve(owner: String, method: String, descriptor: String): Unit =
    if (!owner.startsWith("java/") && !owner.startsWith("scala/")) {
      val (lookup, signature) = (MethodHandles.lookup, MethodType.fromMethodDescriptorString(descriptor, loader))
      try {
        if (method == "<init>") lookup.findConstructor(load(owner), signature): Unit
        else lookup.findVirtual(load(owner), method, signature): Unit
      } catch {
        // It is there, though static or private.
        case _: IllegalAccessException =>
      }
    }

  private def requireComplete(own: Class[_]): Unit = {
    def signature(method: Method) = (method.getName, method.getParameterTypes.toList)
    val (declared, defined) = own.getMethods.partition(method => Modifier.isAbstract(method.getModifiers))
    declared.find(method => !defined.exists(signature(_) == signature(method))).foreach { method =>
      throw new AbstractMethodError(method.toString)
    }
  }
}
