import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.expressions.Aggregator;
import org.apache.spark.sql.functions;

/** The example crate's average, as Spark's manual would have it written. */
public class JavaAverage extends Aggregator<Double, JavaAverage.Buffer, Double> {
  public static class Buffer implements java.io.Serializable {
    private double sum;
    private long count;

    public double getSum() { return sum; }
    public void setSum(double sum) { this.sum = sum; }
    public long getCount() { return count; }
    public void setCount(long count) { this.count = count; }
  }

  public Buffer zero() { return new Buffer(); }

  public Buffer reduce(Buffer buffer, Double x) {
    buffer.sum += x;
    buffer.count += 1;
    return buffer;
  }

  public Buffer merge(Buffer buffer, Buffer other) {
    buffer.sum += other.sum;
    buffer.count += other.count;
    return buffer;
  }

  public Double finish(Buffer buffer) { return buffer.sum / buffer.count; }
  public Encoder<Buffer> bufferEncoder() { return Encoders.bean(Buffer.class); }
  public Encoder<Double> outputEncoder() { return Encoders.DOUBLE(); }

  public static void register(SparkSession spark) {
    spark.udf().register("java_average", functions.udaf(new JavaAverage(), Encoders.DOUBLE()));
  }
}
