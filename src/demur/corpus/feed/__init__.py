"""What HL7 and FHIR share: messages that add up to reports."""
