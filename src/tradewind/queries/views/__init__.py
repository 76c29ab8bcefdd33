"""What the web UI shows that the REST API cannot give in one quick call. These shapes are no public interface."""
